package dev.lockstep.server.membership;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RecoverResponse;
import dev.lockstep.internal.peer.ForceCall;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Holdings;
import dev.lockstep.internal.peer.HoldingsCall;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Recover;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.transport.Answers;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * {@code cluster recover}: the one way past a lost quorum, and past Raft's promises. Any node with
 * metadata can run it, and one that was cut short is finished by running it again.
 */
public final class UncleanRecovery {
  private static final Logger LOG = LoggerFactory.getLogger(UncleanRecovery.class);
  private static final Duration ELECTION_WAIT = Duration.ofSeconds(20);
  private static final Duration HOLDINGS_TIMEOUT = Duration.ofSeconds(5);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

  /** The survivor closes its replica, writes to its log and opens it again. */
  private static final Duration FORCE_TIMEOUT = Duration.ofMinutes(10);

  private final Cluster cluster;
  private final Replicas replicas;
  private final PeerRpc rpc;

  /** One recovery at a time here, and a thread for the voters that it or another node forces. */
  private final Semaphore running = new Semaphore(1);

  private final ExecutorService pool = Threads.pool("recovery", 2);

  UncleanRecovery(Cluster cluster, Replicas replicas, PeerRpc rpc) {
    this.cluster = cluster;
    this.replicas = replicas;

    this.rpc = rpc;
    rpc.serve(
        Frame.BodyCase.HOLDINGS,
        call ->
            CompletableFuture.completedFuture(
                Frame.newBuilder().setHoldingsAnswer(replicas.holdings())));
    rpc.serve(Frame.BodyCase.FORCE, call -> forceHere(call.getForce()));
  }

  /** With an empty plan id it changes nothing. */
  public CompletableFuture<RecoverResponse> recover(String planId) {
    if (!running.tryAcquire()) {
      throw new ApiException(Reason.REASON_OVERLOADED, "A recovery is running on this node.");
    }
    return CompletableFuture.supplyAsync(() -> recoverNow(planId), pool)
        .whenComplete((done, failure) -> running.release());
  }

  /** The Raft state of the replicas on every node that is up. */
  static Answers<String, Holdings> askForHoldings(PeerRpc rpc) {
    var call = Frame.newBuilder().setHoldings(HoldingsCall.getDefaultInstance());
    return rpc.askAll(call, HOLDINGS_TIMEOUT, Frame::getHoldingsAnswer);
  }

  /** A node that is up and fails to answer must not be taken for lost. */
  private UncleanRecoveryPlan plan() {
    Map<String, Holdings> answers = await(askForHoldings(rpc).all());
    return new UncleanRecoveryPlan(cluster.metadata(), answers);
  }

  private RecoverResponse recoverNow(String planId) {
    UncleanRecoveryPlan plan = plan();
    RecoverResponse description = plan.describe();
    if (!planId.isEmpty()) {
      if (!planId.equals(description.getPlanId())) {
        throw new ApiException(
            Reason.REASON_INVALID_REQUEST,
            "What is lost has changed since that plan was made. Look at the plan again.");
      }
      carryOut(plan);
    }
    return description;
  }

  /** The lost members are fenced before any partition goes on without them. */
  private void carryOut(UncleanRecoveryPlan plan) {
    LOG.warn(
        "A recovery begins, which may lose acknowledged records. Members removed: {}", plan.lost());
    plan.ofMetadata().ifPresent(this::force);
    MetadataCache metadataCache = cluster.metadataCache();
    // The voters change here only once a leader has committed the forced ones.
    await(
        metadataCache
            .changed()
            .await(() -> cluster.routing().hasQuorumUp(metadataCache), ELECTION_WAIT));
    await(
        cluster.proposeAtController(
            Operation.newBuilder().setRecover(Recover.newBuilder().addAllLost(plan.lost()))));
    plan.ofPartitions().forEach(this::force);
    if (plan.mayGrow()) {
      recoverForgotten(plan);
    }
  }

  /**
   * A node on an older copy hears of later partitions only once the metadata has a leader. The
   * operator has confirmed that no copy of those was up.
   */
  private void recoverForgotten(UncleanRecoveryPlan confirmed) {
    long deadline = System.nanoTime() + ELECTION_WAIT.toNanos();
    UncleanRecoveryPlan later = plan();
    while (later.mayGrow() && System.nanoTime() - deadline < 0) {
      Scheduler.after(POLL_INTERVAL).join();
      later = plan();
    }
    later.ofPartitions().stream()
        .filter(forced -> !confirmed.hasCopyOf(forced.call().getGroup()))
        .forEach(this::force);
  }

  private void force(UncleanRecoveryPlan.ForcedConfiguration forced) {
    await(rpc.call(forced.survivor(), Frame.newBuilder().setForce(forced.call()), FORCE_TIMEOUT));
  }

  private CompletableFuture<Frame.Builder> forceHere(ForceCall call) {
    // With the voters, so that no group serves, even briefly, as if nothing had been lost.
    var recover =
        Operation.newBuilder().setRecover(Recover.newBuilder().addAllLost(call.getLostList()));
    List<ByteString> commands =
        List.of(Commands.encode(Command.newBuilder().addOperations(recover).build(), List.of()));
    return Futures.attemptOn(
        pool,
        () -> {
          replicas.force(call.getGroup(), call.getTerm(), commands, call.getVotersList());
          return CompletableFuture.completedFuture(Frame.newBuilder());
        });
  }

  private static <T> T await(CompletableFuture<T> step) {
    try {
      return step.join();
    } catch (CompletionException e) {
      throw new ApiException(
          Reason.REASON_INTERNAL,
          "The recovery was interrupted (%s). Run it again."
              .formatted(Futures.cause(e).getMessage()));
    }
  }

  void close() {
    pool.shutdown();
  }
}
