package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.admin.GroupStatus;
import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopic;

/**
 * The compacted partitions that a coordinator tracks for Kafka's groups before their first commit.
 * Those groups are marked when they miss a delete, and one more is not.
 */
final class UncommittedLimit implements Limit {

  private static final String TOPIC = "uncommitted";
  private static final int PARTITIONS = 1024;
  private static final int GROUPS = Coordination.MAX_OFFSETS_PER_COORDINATOR / PARTITIONS;

  private final LimitCluster cluster;

  /** The last is one too many. */
  private final List<ConsumerMembers> groups = new ArrayList<>();

  /** The first partition and the last, which lose a tombstone. */
  private List<Position> purged = List.of();

  UncommittedLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    var creation =
        Topics.creation(TOPIC, PARTITIONS, 3)
            .putSettings("cleanup.policy", "compact")
            .putSettings("delete.retention.ms", "1");
    var topic = cluster.grpc.call(AdminGrpc.getCreateTopicMethod(), creation.build()).getTopic();
    purged = List.of(Topics.partition(topic, 0), Topics.partition(topic, PARTITIONS - 1));
    cluster.awaitHealthy();
    while (groups.size() <= GROUPS) {
      var members = new ConsumerMembers(cluster);
      groups.add(members);
      members.start(cluster.nameAt(0, "new" + groups.size()), List.of(List.of(TOPIC)));
      askForOffsets(members);
    }
    Parallel.forEach(purged, this::purgeTombstone);
  }

  /** The answer waits for the partitions to be tracked, but only for half a second. */
  private void askForOffsets(ConsumerMembers members) {
    var request = new OffsetFetchRequestData().setGroupId(members.group());
    request
        .topics()
        .add(new OffsetFetchRequestTopic().setName(TOPIC).setPartitionIndexes(List.of(0)));
    members.await(
        "an answer that has not waited",
        () -> {
          Stopwatch time = Stopwatch.createStarted();
          cluster.kafka.call(members.group(), request, 7, Object.class);
          return time.elapsed().toMillis() < 500;
        });
  }

  private void purgeTombstone(Position partition) {
    append(partition, Sizes.recordWith(1), "deleted");
    append(partition, Record.getDefaultInstance(), "deleted");
    append(partition, Sizes.recordWith(1), "kept");
    var compact =
        CompactRequest.newBuilder().setTopic(TOPIC).setPartition(partition.getPartition()).build();
    var fetch = FetchRequest.newBuilder().setPosition(partition).build();
    cluster.await(
        "the tombstone to be purged",
        () -> {
          cluster.grpc.call(AdminGrpc.getCompactMethod(), compact);
          return cluster.grpc.call(LogGrpc.getFetchMethod(), fetch).getRecordsList().stream()
              .allMatch(record -> record.getKey().toStringUtf8().equals("kept"));
        });
  }

  private void append(Position partition, Record record, String key) {
    cluster.topics.produce(
        Topics.writeTo(partition)
            .addRecords(record.toBuilder().setKey(ByteString.copyFromUtf8(key))));
  }

  @Override
  public void write(int round) {
    purged.forEach(partition -> append(partition, Sizes.recordWith(1), "kept"));
  }

  /** It shows only at the first commit, which ends the tracking. */
  @Override
  public void exceed() {}

  @Override
  public void verify() {
    ConsumerMembers further = groups.get(GROUPS);
    commitBeforeTombstone(further);
    for (ConsumerMembers members : groups.subList(0, GROUPS)) {
      commitBeforeTombstone(members);
      members.await("a group to be marked", () -> missedDeletesOf(members) == purged.size());
    }
    Checks.expectCount(missedDeletesOf(further), 0, "marks of a group that was not tracked");
  }

  private void commitBeforeTombstone(ConsumerMembers members) {
    ConsumerMember member = members.all().get(0);
    KafkaOffsets.commit(
        cluster,
        KafkaOffsets.commitOf(members.group(), purged, 1, "")
            .setMemberId(member.id)
            .setGenerationIdOrMemberEpoch(member.epoch()));
  }

  private long missedDeletesOf(ConsumerMembers members) {
    return cluster.admin().groups().describe(members.group()).partitions().stream()
        .filter(GroupStatus.Partition::missedDelete)
        .count();
  }

  @Override
  public void close() {
    groups.forEach(ConsumerMembers::close);
  }
}
