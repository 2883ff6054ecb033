package dev.lockstep.server.coordinator;

import com.google.common.collect.Lists;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.PartitionOffsets;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.statemachine.groups.MissedDeletes;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.TopicSetting;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The partitions in which a Kafka group can miss a delete. */
record CompactedPartitions(ClusterMetadata metadata) {
  Optional<Partition> find(Position at) {
    return Optional.of(at)
        .filter(position -> ConsumerLag.isLive(position, metadata))
        .map(position -> metadata.topic(position.getTopic(), ""))
        .filter(
            topic -> TopicSetting.compacts(topic) && at.getPartition() < topic.getPartitionsCount())
        .map(topic -> new Partition(topic, at.getPartition()));
  }

  Set<String> topicIds() {
    return metadata.topics().values().stream()
        .filter(TopicSetting::compacts)
        .map(TopicRecord::getId)
        .collect(Collectors.toSet());
  }

  /** Those that the group's members subscribe to, and in which its beginning is not recorded. */
  List<Partition> notBegunBy(String group, Coordinator state) {
    List<Position> subscribed =
        topicsOf(state.rowOf(group), state).stream()
            .flatMap(name -> Optional.ofNullable(metadata.topics().get(name)).stream())
            .filter(TopicSetting::compacts)
            .flatMap(topic -> Partition.of(topic).stream())
            .map(CompactedPartitions::positionOf)
            .toList();
    if (subscribed.isEmpty()) {
      return List.of();
    }
    return state.group(group).stream()
        .flatMap(found -> MissedDeletes.notBegun(found.row(), found.offsets(), subscribed).stream())
        .flatMap(at -> find(at).stream())
        .toList();
  }

  /** None for native members, which have cursors. */
  private static Collection<String> topicsOf(GroupRow group, Coordinator state) {
    if (GroupRows.memberCount(group) == 0) {
      return List.of();
    }
    if (group.getMembersCount() == 0) {
      return state.readClassic(classic -> classic.topicsOf(group.getName()));
    }
    return group.getMembers(0).hasKafkaClient()
        ? Lists.transform(group.getTopicsList(), topic -> topic.getShape().getName())
        : List.of();
  }

  static Position positionOf(Partition partition) {
    return Position.newBuilder()
        .setTopic(partition.topic().getName())
        .setTopicId(partition.topic().getId())
        .setPartition(partition.number())
        .build();
  }

  /** Empty without a leader, since a follower may not know of the last purge. */
  static Optional<PartitionOffsets> offsetsOf(Partition partition, ClusterReport report) {
    return report
        .leaderOf(partition)
        .map(Map.Entry::getValue)
        .map(
            log ->
                PartitionOffsets.newBuilder()
                    .setStartOffset(log.getStartOffset())
                    .setPurgedEnd(log.getCursor().getCleanedOffset())
                    .setCleanedOffset(log.getCompaction().getCleanedOffset())
                    .setStableOffset(log.getStableOffset())
                    .build());
  }
}
