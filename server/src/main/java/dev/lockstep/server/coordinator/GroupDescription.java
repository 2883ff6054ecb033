package dev.lockstep.server.coordinator;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.GroupProtocol;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.peer.RecordAges.Age;
import dev.lockstep.internal.peer.RecordAgesCall;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.state.ClassicAssignment;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Describes one group from its coordinator's rows and the replicas' reports. The reports must be
 * the later of the two, or a group that keeps committing would seem nearer to the end than it is.
 */
public record GroupDescription(
    Coordinator.GroupState group, ClusterMetadata metadata, ClusterReport report) {

  public static GroupSummary summarize(
      String name, DescribeGroupResponse group, Predicate<String> blockers) {
    var partitions = group.getPartitionsList();
    GroupSummary.Builder summary =
        GroupSummary.newBuilder()
            .setName(name)
            .setProtocol(group.getProtocol())
            .setMembers(group.getMembersCount())
            .setPartitions(partitions.size())
            .setLag(partitions.stream().mapToLong(DescribeGroupResponse.Partition::getLag).sum())
            .setMissedDeletes(
                (int) partitions.stream().filter(each -> each.getMissedDelete()).count())
            .setUnknownLags((int) partitions.stream().filter(each -> !each.hasLag()).count())
            .setBlockedPartitions(
                (int)
                    partitions.stream()
                        .filter(each -> each.hasBlockedBy() && blockers.test(each.getBlockedBy()))
                        .count());
    if (partitions.stream().allMatch(DescribeGroupResponse.Partition::hasLagMs)) {
      summary.setLagMs(
          partitions.stream().mapToLong(DescribeGroupResponse.Partition::getLagMs).max().orElse(0));
    }
    return summary.build();
  }

  /** Adds the group's next offset in each partition where it lags. */
  void addTo(RecordAgeCollector.Query query) {
    forEachPartition(
        (partition, offset) ->
            report
                .leaderOf(partition)
                .ifPresent(
                    leader ->
                        nextOffset(offset, leader.getValue())
                            .filter(next -> next < leader.getValue().getEndOffset())
                            .ifPresent(
                                next -> query.add(leader.getKey(), positionOf(partition, next)))));
  }

  DescribeGroupResponse with(Map<RecordAgesCall.Position, Age> ages) {
    DescribeGroupResponse.Builder response = DescribeGroupResponse.newBuilder();
    response.addAllMembers(MemberDescriptions.of(group)).setProtocol(protocol());
    Table<String, Integer, String> owners = owners();
    Set<Position> missedDeletes =
        group.offsets().stream()
            .filter(row -> row.getKafka().getMissedDelete())
            .map(OffsetRow::getPosition)
            .collect(Collectors.toSet());
    forEachPartition(
        (partition, offset) ->
            response.addPartitions(
                describe(partition, offset, ages)
                    .setMissedDelete(missedDeletes.contains(offset))
                    .setOwner(
                        owners
                            .row(partition.topic().getId())
                            .getOrDefault(partition.number(), ""))));
    return response.build();
  }

  /**
   * Those that the group has read, or is to read. The position is empty where nothing is committed.
   */
  private void forEachPartition(BiConsumer<Partition, Position> action) {
    var topics = new GroupTopics(group, metadata);
    Table<String, Integer, Position> offsets = HashBasedTable.create();
    topics.committed().forEach(at -> offsets.put(at.getTopicId(), at.getPartition(), at));
    Predicate<Partition> toRead = topics.toReadWithoutOffset();
    for (TopicRecord topic : topics.all()) {
      Map<Integer, Position> committed = offsets.row(topic.getId());
      for (Partition partition : Partition.of(topic)) {
        Position offset = committed.get(partition.number());
        if (offset != null || toRead.test(partition)) {
          action.accept(partition, offset == null ? Position.getDefaultInstance() : offset);
        }
      }
    }
  }

  /** Member ids, by topic id and partition. */
  private Table<String, Integer, String> owners() {
    Table<String, Integer, String> owners = HashBasedTable.create();
    var ids = new HashMap<Long, String>();
    group.row().getMembersList().forEach(member -> ids.put(member.getNumber(), member.getId()));
    for (GroupRow.Topic topic : group.row().getTopicsList()) {
      for (int number = 0; number < topic.getSeatsCount(); number++) {
        owners.put(
            topic.getShape().getId(),
            number,
            ids.getOrDefault(topic.getSeats(number).getOwner(), ""));
      }
    }
    for (ClassicMember member : group.classicMembers()) {
      for (ClassicAssignment.Topic assigned : member.getAssignment().getTopicsList()) {
        TopicRecord topic = metadata.topics().get(assigned.getName());
        if (topic != null) {
          assigned
              .getPartitionsList()
              .forEach(number -> owners.put(topic.getId(), number, member.getId()));
        }
      }
    }
    return owners;
  }

  private GroupProtocol protocol() {
    if (!group.classicMembers().isEmpty()) {
      return GroupProtocol.GROUP_PROTOCOL_KAFKA_CLASSIC;
    } else if (group.row().getMembersCount() == 0) {
      return GroupProtocol.GROUP_PROTOCOL_UNSPECIFIED;
    }
    return group.row().getMembers(0).hasKafkaClient()
        ? GroupProtocol.GROUP_PROTOCOL_KAFKA_CONSUMER
        : GroupProtocol.GROUP_PROTOCOL_NATIVE;
  }

  private DescribeGroupResponse.Partition.Builder describe(
      Partition partition, Position offset, Map<RecordAgesCall.Position, Age> ages) {
    var description =
        DescribeGroupResponse.Partition.newBuilder()
            .setTopic(partition.topic().getName())
            .setPartition(partition.number());
    if (offset.hasOffset()) {
      description.setOffset(offset.getOffset());
    }
    // A follower may be any distance behind.
    Optional<ReplicaReport> led = report.leaderOf(partition).map(Map.Entry::getValue);
    if (led.isEmpty()) {
      return description;
    }
    ReplicaReport log = led.get();
    description.setEndOffset(log.getStableOffset()).setHighWatermark(log.getEndOffset());
    nextOffset(offset, log)
        .ifPresent(
            next -> {
              description.setLag(log.getEndOffset() - next);
              Age age =
                  next == log.getEndOffset()
                      ? Age.getDefaultInstance()
                      : ages.get(positionOf(partition, next));
              if (age != null) {
                description.setLagMs(age.getAgeMs());
                if (!age.getBlockedBy().isEmpty()) {
                  description.setBlockedBy(age.getBlockedBy());
                }
              }
            });
    return description;
  }

  /** Where the group would read on. Empty if a recovery has made its offset meaningless. */
  private static Optional<Long> nextOffset(Position offset, ReplicaReport log) {
    boolean invalidated =
        offset.hasCursor() && offset.getCursor().getRecoveries() < log.getCursor().getRecoveries();
    return invalidated || offset.getOffset() > log.getEndOffset()
        ? Optional.empty()
        : Optional.of(Math.max(offset.getOffset(), log.getStartOffset()));
  }

  private static RecordAgesCall.Position positionOf(Partition partition, long offset) {
    return RecordAgesCall.Position.newBuilder().setGroup(partition.id()).setOffset(offset).build();
  }
}
