package dev.lockstep.client.consumer;

import com.google.common.collect.ImmutableMap;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Map;

/** A member's positions at one moment, with the proof that the partitions were its own. */
public record GroupOffsets(CommitOffsetsRequest request, List<Runnable> commitCallbacks) {

  /** The next offset to read in each partition that was read or has moved since the last commit. */
  public Map<TopicPartition, Long> positions() {
    ImmutableMap.Builder<TopicPartition, Long> positions = ImmutableMap.builder();
    for (CommitOffsetsRequest.Offset offset : request.getOffsetsList()) {
      Position at = offset.getPosition();
      positions.put(new TopicPartition(at.getTopic(), at.getPartition()), at.getOffset());
    }
    return positions.buildOrThrow();
  }

  /** Internal. */
  public CommitOffsetsRequest toRequest() {
    return request;
  }

  /** Internal. Until then, the member offers these positions again. */
  public void noteCommitted() {
    commitCallbacks.forEach(Runnable::run);
  }
}
