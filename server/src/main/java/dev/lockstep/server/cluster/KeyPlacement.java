package dev.lockstep.server.cluster;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.batches.RecordScanner;
import dev.lockstep.statemachine.metadata.TopicSetting;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.KeyPartitioner;
import dev.lockstep.wire.UserText;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.OptionalLong;

/**
 * Finds keys that a topic's added partitions have moved. A key is misplaced if it chose its
 * partition among an earlier number of them, and chooses another now. Any other key that is not
 * where it would go by itself was put there on purpose.
 */
public final class KeyPlacement {
  private KeyPlacement() {}

  /**
   * Throws {@link ApiException} unless the partition may take the batch's keys.
   *
   * @return the append's {@code topic_revision}
   */
  public static long admit(Partition partition, BatchHeader header, ByteString payload) {
    TopicRecord topic = partition.topic();
    if (topic.getFenceRevision() == 0) {
      return 0;
    }
    if (topic.getKeyCheckPartitions() > topic.getPartitionsCount()) {
      throw new ApiException(
          Reason.REASON_OVERLOADED,
          "Partitions are being added to topic %s. Retry."
              .formatted(UserText.quote(topic.getName())));
    }
    boolean compacted = TopicSetting.compacts(topic);
    if (compacted || topic.getKeyCheckPartitions() > 0) {
      BatchRow row = BatchRow.newBuilder().setHeader(header).setPayload(payload).build();
      if (firstMisplaced(partition, topic.getEarlierPartitionCountsList(), row, 0).isPresent()) {
        throw new ApiException(
            // The check may yet fail, and leave a topic that takes the batch.
            compacted ? Reason.REASON_INVALID_REQUEST : Reason.REASON_OVERLOADED,
            ("A key was sent to %s, which it chose before partitions were added. In a compacted"
                    + " topic it must go where it belongs among all %s. Send it again with fresh routes.")
                .formatted(partition.name(), topic.getPartitionsCount()));
      }
    }
    return topic.getRevision();
  }

  /** The offset of the batch's first record from {@code start} on whose key is misplaced. */
  static OptionalLong firstMisplaced(
      Partition partition, List<Integer> earlierCounts, BatchRow row, long start) {
    for (var record = new RecordScanner(row); record.next(); ) {
      if (record.offset() >= start
          && record.hasKey()
          && isMisplaced(partition, earlierCounts, record.key().asReadOnlyByteBuffer())) {
        return OptionalLong.of(record.offset());
      }
    }
    return OptionalLong.empty();
  }

  private static boolean isMisplaced(
      Partition partition, List<Integer> earlierCounts, ByteBuffer key) {
    TopicRecord topic = partition.topic();
    return KeyPartitioner.partitionOf(key, topic.getPartitionsCount()) != partition.number()
        && earlierCounts.stream()
            .anyMatch(count -> KeyPartitioner.partitionOf(key, count) == partition.number());
  }
}
