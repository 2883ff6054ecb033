package dev.lockstep.server.membership;

import dev.lockstep.internal.state.EndMove;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Carries out the moves of the partitions that this node leads, and reports their ends.
 *
 * <p>It reads the metadata afresh after it has seen that it leads. So it never acts on an older
 * epoch than an earlier leader did, and what it reports no later leader will change.
 */
final class ReplicaMover {
  private final Cluster cluster;
  private final VoterChanger voterChanger;
  private final ReplicaRemovalCheck removals;
  private @Nullable ClusterMetadata seen;
  private List<Partition> movingAsSeen = List.of();

  ReplicaMover(Cluster cluster, VoterChanger voterChanger, ReplicaRemovalCheck removals) {
    this.cluster = cluster;
    this.voterChanger = voterChanger;
    this.removals = removals;
  }

  void review() {
    var terms = new HashMap<Long, Long>();
    List<Partition> moving = moving();
    removals.forgetAllBut(moving);
    for (Partition partition : moving) {
      cluster
          .routing()
          .ledReplica(partition)
          .ifPresent(replica -> terms.put(partition.id(), replica.leadership().term()));
    }
    if (terms.isEmpty()) {
      return;
    }
    cluster.metadataCache().catchUp().join();
    for (Partition partition : moving()) {
      Long term = terms.get(partition.id());
      if (term != null) {
        cluster.routing().replica(partition).ifPresent(leader -> advance(partition, leader, term));
      }
    }
  }

  @SuppressWarnings("ReferenceEquality") // The metadata is a new object after each change.
  private List<Partition> moving() {
    ClusterMetadata metadata = cluster.metadata();
    if (metadata != seen) {
      movingAsSeen = Partition.allOf(metadata).stream().filter(Partition::isMoving).toList();
      seen = metadata;
    }
    return movingAsSeen;
  }

  private void advance(Partition partition, Replica leader, long term) {
    Optional<List<String>> settled = leader.reconfiguration().settled(term);
    if (settled.isEmpty()) {
      return;
    }
    List<String> voters = settled.get();
    Placement placement = partition.placement();
    if (placement.getAbandoned()
        || Set.copyOf(voters).equals(Set.copyOf(placement.getTargetList()))) {
      // A successor that it has not heard of may have changed the voters under an older epoch.
      leader.leadership().readIndex().join();
      if (leader.leadership().term() == term) {
        var end = EndMove.newBuilder().setPlacement(partition.reference()).addAllVoters(voters);
        cluster.proposeAtController(Operation.newBuilder().setEndMove(end)).join();
      }
    } else if (removals.allows(partition, cluster.metadata())) {
      voterChanger.step(leader, term, voters, placement.getTargetList(), placement.getEpoch());
    }
  }
}
