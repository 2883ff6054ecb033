package dev.lockstep.server.cluster;

import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_DAMAGED_DATA;
import static dev.lockstep.api.v1.Reason.REASON_NOT_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;

import dev.lockstep.api.v1.NodeAddress;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Member;
import dev.lockstep.server.consensus.Absence;
import dev.lockstep.server.consensus.LeaderTable;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Finds a group's leader, or says why there is none. */
public final class Routing {
  private static final Duration RETRY_PAUSE = Duration.ofMillis(25);
  private static final Duration APPLY_WAIT = Duration.ofSeconds(1);

  private final PeerTransport transport;
  private final Replicas replicas;

  private final Duration electionWait;

  Routing(PeerTransport transport, Replicas replicas, Duration failureTimeout) {
    this.transport = transport;
    this.replicas = replicas;

    electionWait = failureTimeout.multipliedBy(3);
  }

  Duration electionWait() {
    return electionWait;
  }

  public String self() {
    return transport.selfId();
  }

  public boolean isSelf(String member) {
    return member.equals(transport.selfId());
  }

  public boolean isUp(String member) {
    return transport.isUp(member);
  }

  public boolean hasRoom(String member) {
    return !transport.conditionOf(member).getDiskFull();
  }

  /** Whether every member knows the commands of that level. */
  public boolean allKnow(int level) {
    return transport.allKnow(level);
  }

  /** Fires when a leader changes, or a node comes up or goes down. */
  public ChangeNotifier changed() {
    return replicas.leaders().changed();
  }

  public Optional<LeaderTable.Leader> leaderOf(RaftGroup group) {
    return replicas.leaders().of(group.id());
  }

  /** With the addresses that it last announced. */
  public Member member(String id) {
    return isSelf(id)
        ? transport.self()
        : transport.peer(id).map(Peer::member).orElse(MemberIds.bare(id));
  }

  public NodeAddress addressOf(String id) {
    Member member = member(id);
    return NodeAddress.newBuilder()
        .setNode(member.getName())
        .setAddress(member.getAddress())
        .build();
  }

  /** This node's replica, if it is open. */
  public Optional<Replica> replica(RaftGroup group) {
    return replicas.get(group.id()).filter(replica -> !replica.isClosed());
  }

  /** This node's replica, if it leads and is ready to. */
  public Optional<Replica> ledReplica(RaftGroup group) {
    return replica(group).filter(replica -> replica.leadership().isReady());
  }

  /** Like {@link #ledReplica}, but throws where to go instead. */
  public Replica leading(RaftGroup group) {
    return ledReplica(group).orElseThrow(() -> notLeader(group));
  }

  /** Like {@link #leading}, but a replica that is damaged refuses too. */
  public Replica serving(RaftGroup group) {
    Replica replica = leading(group);
    checkSound(group, REASON_NO_LEADER);
    return replica;
  }

  /** Like {@link #serving}, once the replica can serve a linearizable read. */
  public CompletableFuture<Replica> current(RaftGroup group) {
    Replica replica = serving(group);
    return replica
        .leadership()
        .readIndex()
        .thenCompose(index -> replica.awaitApplied(index, APPLY_WAIT))
        .thenApply(
            applied -> {
              if (!applied) {
                throw notLeader(group);
              }
              return replica;
            });
  }

  /** Every replica must store a write, so one that has no room refuses it for all. */
  public void checkRoom(RaftGroup group) {
    for (String member : group.members()) {
      if (!hasRoom(member)) {
        throw new ApiException(
            Reason.REASON_DISK_FULL,
            "The disk of node %s is nearly full, so %s takes no writes. Delete or trim a topic, shorten its retention, or enlarge the disk."
                .formatted(MemberIds.nameOf(member), group.name()));
      }
    }
  }

  public ReplicaHealth health() {
    return replicas.health();
  }

  /** Throws if this node's replica is damaged: with the given reason, unless repair is blocked. */
  public void checkSound(RaftGroup group, Reason whileRepairing) {
    Optional<ReplicaHealth.Trouble> trouble = health().of(group.id());
    if (trouble.isPresent()) {
      String blocked = trouble.get().repairBlocked();
      throw new ApiException(
          blocked.isEmpty() ? whileRepairing : REASON_DAMAGED_DATA,
          "The replica of %s on %s has stopped serving. %s %s"
              .formatted(
                  group.name(),
                  transport.self().getName(),
                  trouble.get().damage().getDetail(),
                  blocked.isEmpty() ? "It is being repaired; retry." : blocked));
    }
  }

  /**
   * Runs the call with the leader's member id, waiting out an election. A call that fails with
   * {@link #isMisdirected} did nothing, and is tried again.
   */
  public <T> CompletableFuture<T> withLeader(
      RaftGroup group, Function<String, CompletableFuture<T>> call) {
    return withLeader(group, call, System.nanoTime() + electionWait.toNanos());
  }

  private <T> CompletableFuture<T> withLeader(
      RaftGroup group, Function<String, CompletableFuture<T>> call, long deadline) {
    return Futures.attempt(
            () -> call.apply(leaderOf(group).orElseThrow(() -> notLeader(group)).member()))
        .exceptionallyCompose(
            failure -> {
              if (!isMisdirected(Futures.cause(failure))
                  || System.nanoTime() - deadline > 0
                  || !hasQuorumUp(group)) {
                return CompletableFuture.failedFuture(failure);
              }
              return Scheduler.after(RETRY_PAUSE)
                  .thenCompose(now -> withLeader(group, call, deadline));
            });
  }

  private static boolean isMisdirected(Throwable failure) {
    return failure instanceof ApiException refusal
        && (refusal.reason() == REASON_NOT_LEADER || refusal.reason() == REASON_NO_LEADER)
        && refusal.detail().getOutcome() != OUTCOME_UNKNOWN;
  }

  /** The answer to a call that only the group's leader can take. */
  public ApiException notLeader(RaftGroup group) {
    Optional<String> leader =
        leaderOf(group).map(LeaderTable.Leader::member).filter(member -> !isSelf(member));
    if (leader.isEmpty()) {
      return noLeader(group);
    }
    String message =
        "Node %s does not lead %s; node %s does."
            .formatted(transport.self().getName(), group.name(), MemberIds.nameOf(leader.get()));
    return new ApiException(
        ApiException.describe(REASON_NOT_LEADER, message)
            .setLeader(addressOf(leader.get()))
            .build());
  }

  ApiException noLeader(RaftGroup group) {
    if (hasQuorumUp(group)) {
      return new ApiException(
          REASON_NO_LEADER,
          "There is no leader for "
              + group.name()
              + " yet: an election is under way, unless `lockstep cluster status` names a replica that may not vote.");
    }
    List<String> down = group.members().stream().filter(member -> !isUp(member)).toList();
    boolean mayReturn =
        RaftGroup.hasQuorum(group.members(), member -> !Absence.mayBeLost(member, transport));
    return new ApiException(
        REASON_NO_LEADER,
        "There is no leader for %s: it needs a majority of its %s replicas, but node %s cannot reach %s. %s"
            .formatted(
                group.name(),
                group.members().size(),
                transport.self().getName(),
                RaftGroup.names(down),
                mayReturn
                    ? "Retry, and bring them back if they have stopped."
                    : "Bring them back; if their data is lost for good, see `lockstep cluster recover`."));
  }

  public boolean hasQuorumUp(RaftGroup group) {
    return RaftGroup.hasQuorum(group.members(), this::isUp);
  }
}
