package dev.lockstep.server.membership;

import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.slf4j.LoggerFactory;

/** This node's part in keeping the cluster whole. Every part of it may be interrupted anywhere. */
public final class MembershipService implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofMillis(200);

  private final Cluster cluster;
  private final String self;
  private final LeaderBalancer leaderBalancer;
  private final NodeRemoval removals;
  private final UncleanRecovery recovery;
  private final List<PeriodicTask> loops;

  public MembershipService(
      Cluster cluster,
      Replicas replicas,
      PeerTransport transport,
      ReplicaVerifier verifier,
      BackgroundConfig background) {
    this.cluster = cluster;
    self = MemberIds.of(transport.self());
    var rpc = new MembershipRpc(cluster, transport);
    var voters = new VoterChanges(transport, rpc);
    var reconciler =
        new MembershipReconciler(cluster, transport, voters, background.replaceAfter());
    leaderBalancer =
        new LeaderBalancer(
            replicas, transport, cluster.metadataCache(), verifier, background.leaderReturnDelay());
    removals = new NodeRemoval(cluster);
    transport.answerSoleCopies(new SoleCopyFinder(cluster)::find);
    recovery = new UncleanRecovery(cluster, replicas, transport, rpc);
    loops =
        List.of(
            patientLoop("controller", reconciler::review),
            patientLoop(
                "mover",
                new ReplicaMover(cluster, voters, rpc, new RemovalCheck(verifier))::review),
            new PeriodicTask(
                "voter-poll", INTERVAL, new VoterPoll(cluster, replicas, transport, rpc)::review),
            patientLoop("succession", leaderBalancer::returnToPreferred));
    loops.forEach(PeriodicTask::start);
  }

  /** Leaders come and go under these, and whatever was refused is planned anew in the next pass. */
  private PeriodicTask patientLoop(String name, Runnable pass) {
    return new PeriodicTask(
        name,
        INTERVAL,
        () -> {
          try {
            pass.run();
          } catch (ApiException | CompletionException e) {
            LoggerFactory.getLogger(MembershipService.class)
                .debug("The {} waits: {}", name, e.getMessage());
          }
        });
  }

  public NodeRemoval removals() {
    return removals;
  }

  public UncleanRecovery recovery() {
    return recovery;
  }

  /** Blocks for a few seconds at most. */
  public void handOver() {
    leaderBalancer.handOverAll();
  }

  /** Whether another node can be stopped without costing a majority that this one could give. */
  public CompletableFuture<Boolean> hasCaughtUp() {
    return cluster
        .reports()
        .survey(0, Long.MAX_VALUE)
        .thenApply(
            survey ->
                Partition.allOf(cluster.metadataCache().current()).stream()
                    .noneMatch(partition -> waitsForThisNode(partition, survey)));
  }

  /** What cannot be helped from here must not keep the node unready for ever. */
  private boolean waitsForThisNode(Partition partition, ClusterReport survey) {
    if (!cluster.routing().hasMajorityUp(partition)) {
      return false;
    }
    List<String> members = partition.members();
    if (members.contains(self)) {
      ReplicaStatus own = survey.statusOf(partition).getReplicas(members.indexOf(self));
      return !own.getInSync() && own.getRepairBlocked().isEmpty();
    }
    return cluster.metadataCache().current().standingOf(self) == Standing.ACTIVE
        && (members.size() < partition.topic().getReplication()
            || members.stream()
                .anyMatch(id -> MemberIds.nameOf(id).equals(MemberIds.nameOf(self))));
  }

  @Override
  public void close() {
    loops.forEach(PeriodicTask::close);
    recovery.close();
  }
}
