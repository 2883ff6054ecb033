package dev.lockstep.server.membership;

import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.storage.disk.DiskReserve;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;

/** This node's part in changes of members and leaders. Each step may be interrupted anywhere. */
public final class MembershipService implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofMillis(200);

  private final Cluster cluster;
  private final String self;
  private final ControlledShutdown shutdown;
  private final SuccessorCheck successors;
  private final UsageSurvey survey;
  private final MoveControls moveControls;
  private final MoveReporter moveReporter;
  private final Reassignments reassignments;
  private final NodeRemoval removals;
  private final UncleanRecovery recovery;
  private final List<PeriodicTask> loops;
  private final Set<Long> seenInSync = ConcurrentHashMap.newKeySet();

  public MembershipService(
      Cluster cluster,
      Replicas replicas,
      PeerTransport transport,
      ReplicaVerifier verifier,
      DiskReserve reserve,
      InstantSource clock,
      BackgroundConfig background) {
    this.cluster = cluster;
    self = transport.selfId();
    successors = new SuccessorCheck(cluster, replicas, transport.rpc());
    var voterChanger = new VoterChanger(cluster, transport, successors);
    transport
        .rpc()
        .serve(
            Frame.BodyCase.READY,
            call ->
                call.getReady().hasLeaderApplied()
                    ? successors.answer(call.getReady())
                    : voterChanger.answerReady(call));
    transport.answerSoleCopies(new SoleCopyFinder(cluster)::find);
    survey = new UsageSurvey(replicas, transport, reserve, clock);
    moveControls = new MoveControls(cluster, clock);
    moveReporter = new MoveReporter(cluster, survey);
    reassignments = new Reassignments(cluster, survey, moveControls);
    var moves = new MoveScheduler(cluster, transport, survey, moveControls);
    var reconciler =
        new MembershipReconciler(
            cluster, transport, voterChanger, moves, background.replaceAfter());
    var mover = new ReplicaMover(cluster, voterChanger, new ReplicaRemovalCheck(verifier));
    var resolver = new AbstentionResolver(cluster, replicas, transport);
    var transfers = new LeadershipTransfers();
    var balancer =
        new LeaderBalancer(
            cluster, transport, successors, transfers, background.leaderReturnDelay());
    var warmUp =
        new WarmUp(background.leaderReturnDelay(), WarmUp::compilerMillis, System.nanoTime());
    shutdown = new ControlledShutdown(replicas, transport, successors, transfers);
    removals = new NodeRemoval(cluster);
    recovery = new UncleanRecovery(cluster, replicas, transport.rpc());
    loops =
        List.of(
            retryingLoop("controller", reconciler::review),
            retryingLoop("replica-mover", mover::review),
            new PeriodicTask("abstention-resolver", INTERVAL, resolver::review),
            retryingLoop(
                "leader-balancer",
                () -> {
                  survey.sampleCopies();
                  transport.announceWarmingUp(warmUp.isUnderWay(System.nanoTime()));
                  balancer.review();
                }));
    loops.forEach(PeriodicTask::start);
  }

  /** Leaders come and go under these, and whatever was refused is planned anew in the next pass. */
  private PeriodicTask retryingLoop(String name, Runnable pass) {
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

  public Reassignments reassignments() {
    return reassignments;
  }

  public MoveControls moveControls() {
    return moveControls;
  }

  public MoveReporter moveReporter() {
    return moveReporter;
  }

  public SuccessorCheck successors() {
    return successors;
  }

  public NodeRemoval removals() {
    return removals;
  }

  public UncleanRecovery recovery() {
    return recovery;
  }

  /** Call once every listener serves. Until then balancing gives this node nothing. */
  public void markServing() {
    successors.markServing();
    survey.markServing();
  }

  /** Blocks for a few seconds at most. */
  public void handOver() {
    shutdown.run();
  }

  /** Whether another node can be stopped without costing a quorum that this one could give. */
  public CompletableFuture<Boolean> hasCaughtUp() {
    return cluster
        .reports()
        .collectAll()
        .thenApply(
            report -> {
              boolean waits = false;
              for (Partition partition : Partition.allOf(cluster.metadata())) {
                waits |= waitsForThisNode(partition, report);
              }
              return !waits;
            });
  }

  /** What cannot be helped from here must not keep the node unready for ever. */
  private boolean waitsForThisNode(Partition partition, ClusterReport report) {
    if (!cluster.routing().hasQuorumUp(partition)) {
      return false;
    }
    List<String> members = partition.members();
    if (members.contains(self)) {
      PartitionStatus status = report.statusOf(partition);
      ReplicaStatus own = status.getReplicas(members.indexOf(self));
      if (own.getInSync()) {
        seenInSync.add(partition.id());
        return false;
      }
      // While thousands of leaderships return to this node, some are always between two leaders.
      boolean changingLeader =
          status.getLeader().isEmpty()
              && own.getDamage().isEmpty()
              && seenInSync.contains(partition.id());
      return !changingLeader && own.getRepairBlocked().isEmpty();
    }
    return cluster.metadata().standingOf(self) == Standing.ACTIVE
        && (members.size() < partition.topic().getReplication()
            || members.stream()
                .anyMatch(id -> MemberIds.nameOf(id).equals(MemberIds.nameOf(self))));
  }

  @Override
  public void close() {
    loops.forEach(PeriodicTask::close);
    recovery.close();
    survey.close();
  }
}
