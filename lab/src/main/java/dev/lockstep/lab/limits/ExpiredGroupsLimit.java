package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The pairs of an expired group and a topic that a coordinator remembers. One more forgets the
 * oldest.
 */
final class ExpiredGroupsLimit implements Limit {

  private static final int TOPICS = 32;
  private static final int GROUPS = 16_384 / TOPICS;

  private final LimitCluster cluster;
  private List<Position> partitions = List.of();
  private List<String> groups = List.of();
  private String oldest = "";

  ExpiredGroupsLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  /** Retention, here a trim, removes a record that the groups have not read. */
  @Override
  public void reach() {
    partitions =
        Topics.partitionsOf(
            Parallel.map(
                TOPICS,
                number ->
                    cluster.topics.create(
                        Sizes.name("expired" + number, Limits.MAX_TOPIC_NAME_LENGTH))));
    oldest = cluster.nameAt(1, "oldest");
    groups =
        IntStream.range(0, GROUPS)
            .mapToObj(number -> cluster.nameAt(1, "younger" + number))
            .toList();
    KafkaOffsets.commit(cluster, KafkaOffsets.commitOf(oldest, partitions.subList(0, 1), 0, ""));
    Parallel.forEach(
        groups,
        group -> KafkaOffsets.commit(cluster, KafkaOffsets.commitOf(group, partitions, 0, "")));
    append();
    Parallel.forEach(
        partitions,
        partition -> cluster.admin().trim(new TopicPartition(partition.getTopic(), 0), 1));
    cluster.advanceClocksTo(ExpiryLimit.END.minus(Coordination.IDLE_EXPIRY));
    cluster.await(
        "the groups to expire",
        () -> {
          Expiries.promptReview(cluster);
          return cluster.admin().groups().list().isEmpty();
        });
  }

  private void append() {
    Parallel.forEach(
        partitions,
        partition ->
            cluster.topics.produce(Topics.writeTo(partition).addRecords(Sizes.recordWith(1))));
  }

  @Override
  public void write(int round) {
    append();
  }

  /** It shows only when the groups return, which frees their places. */
  @Override
  public void exceed() {}

  /** A group that returns is sent to offset 0, where its read fails. */
  @Override
  public void verify() {
    Checks.expect(returnAs(oldest).isEmpty(), "the oldest group to be forgotten");
    Parallel.forEach(
        groups,
        group ->
            Checks.expectCount(
                returnAs(group).stream()
                    .filter(
                        offset ->
                            offset.getFromStart()
                                && offset.getPosition().hasOffset()
                                && offset.getPosition().getOffset() == 0)
                    .count(),
                TOPICS,
                "expired offsets of a group"));
  }

  private List<FetchOffsetsResponse.Offset> returnAs(String group) {
    var join =
        HeartbeatRequest.newBuilder()
            .setGroup(group)
            .setMemberId("returned")
            .setJoin(true)
            .addTopics(partitions.get(0).getTopic());
    cluster.grpc.call(GroupsGrpc.getHeartbeatMethod(), join.build());
    return cluster
        .grpc
        .call(
            GroupsGrpc.getFetchOffsetsMethod(),
            FetchOffsetsRequest.newBuilder().setGroup(group).build())
        .getOffsetsList();
  }
}
