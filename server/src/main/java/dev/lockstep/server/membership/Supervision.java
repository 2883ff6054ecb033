package dev.lockstep.server.membership;

import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Survey;
import dev.lockstep.server.config.Pace;
import dev.lockstep.server.flow.Loop;
import dev.lockstep.server.inspect.Witnesses;
import dev.lockstep.server.peer.PeerLink;
import dev.lockstep.server.raft.Replicas;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.slf4j.LoggerFactory;

/** This node's part in keeping the cluster whole. Every part of it may be interrupted anywhere. */
public final class Supervision implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofMillis(200);

  private final Cluster cluster;
  private final String self;
  private final Succession succession;
  private final Removals removals;
  private final Rescue rescue;
  private final List<Loop> loops;

  public Supervision(
      Cluster cluster, Replicas replicas, PeerLink link, Witnesses witnesses, Pace pace) {
    this.cluster = cluster;
    self = MemberIds.of(link.self());
    var errands = new Errands(cluster, link);
    var voters = new VoterChanges(link, errands);
    var supervisor = new Supervisor(cluster, link, voters, pace.replaceAfter());
    succession =
        new Succession(replicas, link, cluster.catalog(), witnesses, pace.leaderReturnDelay());
    removals = new Removals(cluster);
    link.answerSoleCopies(new SoleCopyFinder(cluster)::find);
    rescue = new Rescue(cluster, replicas, link, errands);
    loops =
        List.of(
            patientLoop("controller", supervisor::review),
            patientLoop(
                "mover", new Mover(cluster, voters, errands, new RemovalCheck(witnesses))::review),
            new Loop(
                "voter-poll", INTERVAL, new VoterPoll(cluster, replicas, link, errands)::review),
            patientLoop("succession", succession::returnToPreferred));
    loops.forEach(Loop::start);
  }

  /** Leaders come and go under these, and whatever was refused is planned anew in the next pass. */
  private Loop patientLoop(String name, Runnable pass) {
    return new Loop(
        name,
        INTERVAL,
        () -> {
          try {
            pass.run();
          } catch (ApiException | CompletionException e) {
            LoggerFactory.getLogger(Supervision.class)
                .debug("The {} waits: {}", name, e.getMessage());
          }
        });
  }

  public Removals removals() {
    return removals;
  }

  public Rescue rescue() {
    return rescue;
  }

  /** Blocks for a few seconds at most. */
  public void handOver() {
    succession.handOverAll();
  }

  /** Whether another node can be stopped without costing a majority that this one could give. */
  public CompletableFuture<Boolean> hasCaughtUp() {
    return cluster
        .reports()
        .survey(0, Long.MAX_VALUE)
        .thenApply(
            survey ->
                Partition.allOf(cluster.catalog().current()).stream()
                    .noneMatch(partition -> waitsForThisNode(partition, survey)));
  }

  /** What cannot be helped from here must not keep the node unready for ever. */
  private boolean waitsForThisNode(Partition partition, Survey survey) {
    if (!cluster.routing().hasMajorityUp(partition)) {
      return false;
    }
    List<String> members = partition.members();
    if (members.contains(self)) {
      ReplicaStatus own = survey.statusOf(partition).getReplicas(members.indexOf(self));
      return !own.getInSync() && own.getRepairBlocked().isEmpty();
    }
    return cluster.catalog().current().standingOf(self) == Standing.ACTIVE
        && (members.size() < partition.topic().getReplication()
            || members.stream()
                .anyMatch(id -> MemberIds.nameOf(id).equals(MemberIds.nameOf(self))));
  }

  @Override
  public void close() {
    loops.forEach(Loop::close);
    rescue.close();
  }
}
