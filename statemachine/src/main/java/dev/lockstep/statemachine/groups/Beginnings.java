package dev.lockstep.statemachine.groups;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.Beginning;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.PartitionOffsets;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.Coordination;
import java.util.Optional;

/**
 * A working copy of where a Kafka group began in the compacted partitions in which it has no
 * offset. Its first commit is compared with the purges since then.
 */
final class Beginnings {
  /** As many as a group may have offsets. Beyond that, the oldest topic is forgotten. */
  private static final int MAX_PARTITIONS = 2 * Coordination.KIP_848_GROUP.partitions();

  private final String group;

  /** By topic id and number. It iterates in the order of insertion, so replicas store the same. */
  private final Table<String, Integer, Beginning.Partition> partitions = HashBasedTable.create();

  private boolean changed;

  Beginnings(GroupRow row) {
    group = row.getName();
    for (Beginning topic : row.getBeginningsList()) {
      topic
          .getPartitionsList()
          .forEach(
              partition -> partitions.put(topic.getTopicId(), partition.getNumber(), partition));
    }
  }

  /** How many more the coordinator may keep: as many as it may keep offsets. */
  static int roomIn(GroupTable groups) {
    int room = Coordination.MAX_OFFSETS_PER_COORDINATOR;
    for (GroupRow group : groups.all()) {
      for (Beginning topic : group.getBeginningsList()) {
        room -= topic.getPartitionsCount();
      }
    }
    return room;
  }

  int size() {
    return partitions.size();
  }

  boolean contains(Position at) {
    return partitions.contains(at.getTopicId(), at.getPartition());
  }

  /** What stands in for the offset that a first commit would replace. */
  Optional<OffsetRow> before(Position first) {
    return Optional.ofNullable(partitions.get(first.getTopicId(), first.getPartition()))
        .map(
            then -> {
              // Unless it commits less, it may have begun at the end, and so after every tombstone.
              boolean fromEnd = first.getOffset() >= then.getStableOffset();
              OffsetRow.Builder row = OffsetRow.newBuilder();
              row.getKafkaBuilder()
                  .setPurgedEnd(fromEnd ? then.getStableOffset() : then.getCleanedOffset());
              return row.build();
            });
  }

  void addIfAbsent(Position at, PartitionOffsets partition) {
    if (!contains(at)) {
      partitions.put(
          at.getTopicId(),
          at.getPartition(),
          Beginning.Partition.newBuilder()
              .setNumber(at.getPartition())
              .setCleanedOffset(partition.getCleanedOffset())
              .setStableOffset(partition.getStableOffset())
              .build());
      changed = true;
    }
  }

  void remove(Position at) {
    changed |= partitions.remove(at.getTopicId(), at.getPartition()) != null;
  }

  void storeIfChanged(GroupTable groups, ApplyContext context) {
    if (!changed) {
      return;
    }
    while (partitions.size() > MAX_PARTITIONS) {
      partitions.rowKeySet().remove(partitions.rowKeySet().iterator().next());
    }
    GroupRow.Builder row = groups.get(group).toBuilder().clearBeginnings();
    partitions
        .rowMap()
        .forEach(
            (topicId, topic) ->
                row.addBeginnings(
                    Beginning.newBuilder().setTopicId(topicId).addAllPartitions(topic.values())));
    groups.put(row, context);
  }
}
