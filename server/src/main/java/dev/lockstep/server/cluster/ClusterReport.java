package dev.lockstep.server.cluster;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Maps;
import com.google.common.collect.Table;
import dev.lockstep.api.v1.CompactionStatus;
import dev.lockstep.api.v1.Move;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.peer.ReportAnswer;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BinaryOperator;

/** The nodes' reports on their replicas, combined by partition. */
public final class ClusterReport {
  private static final Comparator<ReplicaReport> MOST_CURRENT =
      Comparator.comparing(ReplicaReport::getLeader)
          .thenComparingLong(ReplicaReport::getTerm)
          .thenComparingLong(ReplicaReport::getEndOffset);

  public static final ClusterReport EMPTY = new ClusterReport(Map.of());

  private final Map<String, ReportAnswer> answers;
  private final Table<Long, String, ReplicaReport> reports = HashBasedTable.create();

  /** By Raft group. A list of consumer groups asks for each once for every offset in it. */
  private final Map<Long, Map.Entry<String, ReplicaReport>> leaders = new HashMap<>();

  ClusterReport(Map<String, ReportAnswer> answers) {
    this.answers = Map.copyOf(answers);
    for (var answer : answers.entrySet()) {
      for (ReplicaReport report : answer.getValue().getReplicasList()) {
        reports.put(report.getGroup(), answer.getKey(), report);
        if (report.getLeader() && !report.getClosed()) {
          leaders.merge(
              report.getGroup(),
              Map.entry(answer.getKey(), report),
              BinaryOperator.maxBy(Map.Entry.comparingByValue(MOST_CURRENT)));
        }
      }
    }
  }

  public boolean hasAnswered(String member) {
    return answers.containsKey(member);
  }

  /** Adds the member's disk, and how much it has yet to refill, to a report on all partitions. */
  public void describeStorage(String member, ClusterMetadata metadata, NodeStatus.Builder status) {
    ReportAnswer answer = answers.get(member);
    if (answer != null) {
      status.setStoredBytes(
          answer.getReplicasList().stream().mapToLong(ReplicaReport::getBytes).sum());
      if (answer.hasDiskFreeBytes()) {
        status
            .setDiskUsedBytes(answer.getDiskUsedBytes())
            .setDiskFreeBytes(answer.getDiskFreeBytes());
      }
    }
    List<String> oldDisks =
        metadata.members().keySet().stream()
            .filter(other -> metadata.standingOf(other) == Standing.REPLACED)
            .filter(other -> MemberIds.nameOf(other).equals(MemberIds.nameOf(member)))
            .toList();
    if (!oldDisks.isEmpty() && !oldDisks.contains(member)) {
      Map<String, Integer> replicas = ClusterMetadata.countReplicas(metadata.topics().values());
      status.setRefillingReplicas(
          oldDisks.stream().mapToInt(old -> replicas.getOrDefault(old, 0)).sum());
    }
  }

  /** The size of one replica of each partition. Empty if some partition has none that answered. */
  public OptionalLong bytesOf(TopicRecord topic) {
    long bytes = 0;
    for (Partition partition : Partition.of(topic)) {
      Optional<ReplicaReport> report = bestInformed(partition);
      if (report.isEmpty()) {
        return OptionalLong.empty();
      }
      bytes += report.get().getBytes();
    }
    return OptionalLong.of(bytes);
  }

  /** The member id of the partition's leader, with its report. Empty if none answered. */
  public Optional<Map.Entry<String, ReplicaReport>> leaderOf(Partition partition) {
    return Optional.ofNullable(leaders.get(partition.id()));
  }

  /** Whether the member reports that its replica is open, undamaged and voting. */
  public boolean isHealthy(Partition partition, String member) {
    ReplicaReport report = reports.get(partition.id(), member);
    return report != null && !report.getClosed() && report.getDamage().isEmpty();
  }

  public PartitionStatus statusOf(Partition partition) {
    Map<String, ReplicaReport> all = reports.row(partition.id());
    Map<String, ReplicaReport> open = Map.copyOf(Maps.filterValues(all, r -> !r.getClosed()));
    Set<String> healthy = Maps.filterValues(open, r -> r.getDamage().isEmpty()).keySet();
    PartitionStatus.Builder status =
        PartitionStatus.newBuilder()
            .setPartition(partition.number())
            .setPreferredLeader(MemberIds.nameOf(partition.members().get(0)))
            .setMissingReplicas(
                Math.max(0, partition.topic().getReplication() - partition.members().size()))
            .setCompaction(CompactionStatus.getDefaultInstance());
    for (ReplicaReport report : open.values()) {
      status.setTerm(Math.max(status.getTerm(), report.getTerm()));
      status.setStartOffset(Math.max(status.getStartOffset(), report.getStartOffset()));
      status.setEndOffset(Math.max(status.getEndOffset(), report.getEndOffset()));
    }

    Set<String> inSync = new HashSet<>();
    if (!open.isEmpty()) {
      var best = Collections.max(open.entrySet(), Map.Entry.comparingByValue(MOST_CURRENT));
      ReplicaReport report = best.getValue();
      status.setBytes(report.getBytes()).setCompaction(compaction(partition, report, healthy));
      if (report.getLeader()) {
        status.setLeader(MemberIds.nameOf(best.getKey()));
        inSync.add(best.getKey());
        inSync.addAll(report.getFollowersInSyncList());
      }
    }
    // A follower that has frozen this instant is not yet missed by its leader.
    inSync.retainAll(healthy);
    inSync.retainAll(partition.members());
    int quorum = partition.members().size() / 2 + 1;
    status.setFailuresTolerated(Math.max(0, inSync.size() - quorum));

    for (String member : partition.members()) {
      ReplicaReport report = all.getOrDefault(member, ReplicaReport.getDefaultInstance());
      ReplicaStatus.Builder replica =
          ReplicaStatus.newBuilder()
              .setNode(MemberIds.nameOf(member))
              .setInSync(inSync.contains(member))
              .setDamage(report.getDamage())
              .setRepairBlocked(report.getRepairBlocked());
      if (report.hasLastRepair()) {
        replica.setLastRepair(report.getLastRepair());
      }
      if (open.containsKey(member)) {
        replica
            .setEndOffset(report.getEndOffset())
            .setLag(status.getEndOffset() - report.getEndOffset());
      }
      status.addReplicas(replica);
    }
    return status.build();
  }

  /** Empty if no replica has answered. */
  public Optional<ReplicaReport> bestInformed(Partition partition) {
    return reports.row(partition.id()).values().stream()
        .filter(report -> !report.getClosed())
        .max(MOST_CURRENT);
  }

  public Move moveOf(Partition partition) {
    long total = statusOf(partition).getBytes();
    Move.Builder move =
        Move.newBuilder().setTopic(partition.topic().getName()).setPartition(partition.number());
    partition.members().stream()
        .filter(member -> !partition.placement().getTargetList().contains(member))
        .forEach(member -> move.addFrom(MemberIds.nameOf(member)));
    for (String member : partition.newcomers()) {
      ReplicaReport report =
          reports.row(partition.id()).getOrDefault(member, ReplicaReport.getDefaultInstance());
      move.addTo(MemberIds.nameOf(member))
          .setTotalBytes(total)
          .setCopiedBytes(Math.min(total, report.getFetchedBytes() + report.getBytes()));
    }
    return move.build();
  }

  private static CompactionStatus compaction(
      Partition partition, ReplicaReport report, Set<String> healthy) {
    CompactionStatus.Builder status = report.getCompaction().toBuilder();
    if (report.hasRoundDueSinceMs()) {
      partition.members().stream()
          .filter(m -> !healthy.contains(m) || report.getUnacknowledgedList().contains(m))
          .map(MemberIds::nameOf)
          .sorted()
          .forEach(status::addBlockedBy);
    }
    if (status.getBlockedByCount() > 0) {
      status.setBlockedSinceMs(report.getRoundDueSinceMs()).setBytesHeld(status.getDirtyBytes());
    }
    return status.build();
  }
}
