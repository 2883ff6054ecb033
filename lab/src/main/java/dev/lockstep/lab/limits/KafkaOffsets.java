package dev.lockstep.lab.limits;

import com.google.common.collect.Multimaps;
import dev.lockstep.api.v1.Position;
import java.util.Collections;
import java.util.List;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchResponseData;

/** Kafka's OffsetCommit and OffsetFetch. */
final class KafkaOffsets {
  /** The last in which a topic goes by name. */
  static final int COMMIT_VERSION = 9;

  private KafkaOffsets() {}

  /** From outside the group, until a member is set. */
  static OffsetCommitRequestData commitOf(
      String group, List<Position> partitions, long offset, String metadata) {
    var request = new OffsetCommitRequestData().setGroupId(group);
    Multimaps.index(partitions, Position::getTopic)
        .asMap()
        .forEach(
            (name, ofTopic) -> {
              var topic = new OffsetCommitRequestTopic().setName(name);
              ofTopic.forEach(
                  each ->
                      topic
                          .partitions()
                          .add(
                              new OffsetCommitRequestPartition()
                                  .setPartitionIndex(each.getPartition())
                                  .setCommittedOffset(offset)
                                  .setCommittedMetadata(metadata)));
              request.topics().add(topic);
            });
    return request;
  }

  static void commit(LimitCluster cluster, OffsetCommitRequestData request) {
    cluster.kafka.call(request.groupId(), request, COMMIT_VERSION, Object.class);
  }

  /** The group must have so many offsets of the last round, as both protocols give them. */
  static void expectCommitted(LimitCluster cluster, String group, int count, String metadata) {
    var request = new OffsetFetchRequestData().setGroupId(group).setTopics(null);
    long fetched =
        cluster.kafka.call(group, request, 7, OffsetFetchResponseData.class).topics().stream()
            .flatMap(topic -> topic.partitions().stream())
            .filter(
                each -> each.committedOffset() == Limit.ROUNDS && metadata.equals(each.metadata()))
            .count();
    Checks.expectCount(fetched, count, "offsets of the last round");
    Checks.expectCount(
        Collections.frequency(
            cluster.admin().groups().offsets(group).values(), (long) Limit.ROUNDS),
        count,
        "such offsets for the Java client");
  }
}
