package dev.lockstep.server.broker.console;

import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.internal.console.PartitionRow;
import dev.lockstep.internal.console.PartitionState;
import dev.lockstep.internal.console.Totals;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import java.util.List;
import java.util.function.Predicate;

/** Judges partitions by what their replicas report. */
final class PartitionRows {
  private PartitionRows() {}

  static List<PartitionRow> of(TopicRecord topic, ClusterReport report) {
    return Partition.of(topic).stream().map(partition -> of(partition, report)).toList();
  }

  static PartitionRow of(Partition partition, ClusterReport report) {
    PartitionStatus status = report.statusOf(partition);
    PartitionRow.Builder row =
        PartitionRow.newBuilder()
            .setTopic(partition.topic().getName())
            .setPartition(partition.number())
            .setState(stateOf(partition, status))
            .setLeader(status.getLeader())
            .setReplication(partition.topic().getReplication())
            .setStatus(status);
    if (!status.getLeader().isEmpty()) {
      row.setOffsets(status.getEndOffset() - status.getStartOffset()).setBytes(status.getBytes());
    }
    return row.build();
  }

  private static PartitionState stateOf(Partition partition, PartitionStatus status) {
    if (status.getLeader().isEmpty()) {
      return PartitionState.LEADERLESS;
    } else if (isDamaged(status)) {
      return PartitionState.DAMAGED;
    } else if (isHeld(status)) {
      return PartitionState.HELD;
    } else if (inSync(status) < status.getReplicasCount()) {
      return PartitionState.OUT_OF_SYNC;
    } else if (status.getReplicasCount() < partition.topic().getReplication()) {
      return PartitionState.REDUCED;
    }
    return partition.isMoving() ? PartitionState.MOVING : PartitionState.HEALTHY;
  }

  static Totals totalsOf(List<PartitionRow> rows) {
    Totals.Builder totals =
        Totals.newBuilder()
            .setPartitions(rows.size())
            .setLeaderless(count(rows, row -> row.getLeader().isEmpty()))
            .setUnderReplicated(count(rows, row -> inSync(row.getStatus()) < row.getReplication()))
            .setHeld(count(rows, row -> isHeld(row.getStatus())))
            .setDamaged(count(rows, row -> isDamaged(row.getStatus())));
    if (totals.getLeaderless() == 0) {
      totals.setBytes(rows.stream().mapToLong(PartitionRow::getBytes).sum());
    }
    return totals.build();
  }

  private static int count(List<PartitionRow> rows, Predicate<PartitionRow> condition) {
    return (int) rows.stream().filter(condition).count();
  }

  private static long inSync(PartitionStatus status) {
    return status.getReplicasList().stream().filter(ReplicaStatus::getInSync).count();
  }

  private static boolean isHeld(PartitionStatus status) {
    return status.getCompaction().getBlockedByCount() > 0
        || !status.getCompaction().getFailure().isEmpty();
  }

  private static boolean isDamaged(PartitionStatus status) {
    return status.getReplicasList().stream().anyMatch(replica -> !replica.getDamage().isEmpty());
  }
}
