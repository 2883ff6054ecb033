package dev.lockstep.server.cluster;

import static java.util.Comparator.comparingLong;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.peer.ReportAnswer;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** What the nodes said of their replicas, put together partition by partition. */
public final class Survey {
  private final Set<String> answered;
  private final Table<Long, String, ReplicaReport> reports = HashBasedTable.create();

  Survey(Map<String, ReportAnswer> answers) {
    answered = Set.copyOf(answers.keySet());
    answers.forEach(
        (member, answer) ->
            answer
                .getReplicasList()
                .forEach(report -> reports.put(report.getGroup(), member, report)));
  }

  public boolean hasAnswered(String member) {
    return answered.contains(member);
  }

  public PartitionStatus statusOf(Partition partition) {
    Map<String, ReplicaReport> replicas = reports.row(partition.id());
    PartitionStatus.Builder status =
        PartitionStatus.newBuilder()
            .setPartition(partition.number())
            .setPreferredLeader(MemberIds.nameOf(partition.members().get(0)));
    for (ReplicaReport report : replicas.values()) {
      status.setTerm(Math.max(status.getTerm(), report.getTerm()));
      status.setStartOffset(Math.max(status.getStartOffset(), report.getStartOffset()));
      status.setEndOffset(Math.max(status.getEndOffset(), report.getEndOffset()));
    }

    Set<String> inSync = new HashSet<>();
    replicas.entrySet().stream()
        .filter(replica -> replica.getValue().getLeader())
        .max(comparingLong(replica -> replica.getValue().getTerm()))
        .ifPresent(
            leader -> {
              status.setLeader(MemberIds.nameOf(leader.getKey()));
              inSync.add(leader.getKey());
              inSync.addAll(leader.getValue().getFollowersInSyncList());
            });
    // A follower that has frozen this instant is not yet missed by its leader.
    inSync.retainAll(replicas.keySet());
    int majority = partition.members().size() / 2 + 1;
    status.setFailuresTolerated(Math.max(0, inSync.size() - majority));

    for (String member : partition.members()) {
      ReplicaStatus.Builder replica =
          ReplicaStatus.newBuilder()
              .setNode(MemberIds.nameOf(member))
              .setInSync(inSync.contains(member));
      ReplicaReport report = replicas.get(member);
      if (report != null) {
        replica
            .setEndOffset(report.getEndOffset())
            .setLag(status.getEndOffset() - report.getEndOffset());
      }
      status.addReplicas(replica);
    }
    return status.build();
  }
}
