package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.TakeOver;
import dev.lockstep.internal.peer.VoteAnswer;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.SerialExecutor;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.transport.Peer;
import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.apache.ratis.server.DivisionInfo;
import org.apache.ratis.server.impl.RatisInternals;

/**
 * Hands a replica the calls of other replicas, one at a time.
 *
 * <p>Ratis checks an append under its lock but stores the entries after letting go. A vote granted
 * in between would be judged on a log without entries that the old leader then counts as
 * replicated.
 */
final class RaftInbox {
  private final RatisReplica replica;
  private final ReplicaContext context;
  private final RatisInternals ratis;
  private final GroupLog log;
  private final ElectionTimer electionTimer;
  private final DivisionInfo info;
  private final AppendReceiver appends;
  private final VoteReceiver votes;
  private final SerialExecutor serial;
  private boolean closed;
  private volatile boolean missedCalls = true;

  RaftInbox(
      RatisReplica replica,
      ReplicaContext context,
      RatisInternals ratis,
      GroupLog log,
      ElectionTimer electionTimer) {
    this.replica = replica;
    this.context = context;
    this.ratis = ratis;
    this.log = log;
    this.electionTimer = electionTimer;
    info = ratis.division().getInfo();
    appends = new AppendReceiver(replica, context, ratis, log, electionTimer);
    votes = new VoteReceiver(replica, ratis, log, electionTimer);
    serial = new SerialExecutor(context.pool());
  }

  CompletableFuture<AppendAnswer> append(String leader, AppendCall call) {
    // A change of term or role waits for an fsync, which the peer transport's thread must not.
    boolean routine = info.isFollower() && call.getTerm() == info.getCurrentTerm();
    return serially(routine ? serial::runBrief : serial, () -> appendNow(leader, call));
  }

  CompletableFuture<VoteAnswer> vote(String candidate, VoteCall call) {
    return serially(
        serial, () -> CompletableFuture.completedFuture(votes.receive(candidate, call)));
  }

  CompletableFuture<Frame.Builder> takeOver(String leader, TakeOver call) {
    var request =
        StartLeaderElectionRequestProto.newBuilder()
            .setServerRequest(RatisMessages.route(leader, ratis.division()))
            .setLeaderLastEntry(RatisMessages.termIndex(call.getLastTerm(), call.getLastIndex()));
    return serially(
        serial,
        () -> {
          replica.leadership().pin(call.getPinned() ? info.getCurrentTerm() + 1 : 0);
          if (replica.mayCampaign()) {
            ratis.electionProtocol().startLeaderElection(request.build());
          }
          return CompletableFuture.completedFuture(Frame.newBuilder());
        });
  }

  /** Completes when the election has ended. */
  CompletableFuture<Void> campaign() {
    return serially(
        serial,
        // The previous call may have been another's election, or its first append.
        () ->
            replica.mayCampaign()
                    && !replica.hasLeader()
                    && !electionTimer.isYielding(System.nanoTime())
                ? ratis.campaign()
                : CompletableFuture.completedFuture(null));
  }

  /** An idle leader sends nothing, and one that was refused waits ever longer. */
  void requestHeartbeatIfMissed(String leader) {
    if (missedCalls && replica.guard().mayFollow()) {
      context
          .transport()
          .peer(leader)
          .flatMap(Peer::connection)
          .ifPresent(
              open -> {
                missedCalls = false;
                open.tell(Frame.newBuilder().setRequestHeartbeat(replica.group()));
              });
    }
  }

  /**
   * Moves up to the term, durably, and casts no vote in it: one may have been cast and forgotten.
   */
  CompletableFuture<?> skipVote(long term) {
    return serially(
        serial,
        () -> {
          ratis.follow(term);
          if (log.vote().candidate().isEmpty()) {
            ratis.voteForSelf();
          }
          return log.whenDurable();
        });
  }

  /** Blocks until the call in hand is done. Later ones are refused. */
  void close() {
    CompletableFuture.runAsync(() -> closed = true, serial).join();
  }

  private CompletableFuture<AppendAnswer> appendNow(String leader, AppendCall call)
      throws IOException {
    if (call.getEntriesCount() > 0
        && context.journal().backlogBytes() > context.tuning().memoryBudgetBytes()) {
      throw new IOException("The journal is behind");
    }
    missedCalls = !replica.guard().mayFollow();
    if (missedCalls) {
      replica.reviewSoon();
      throw new IOException("The replica has yet to learn what it may have forgotten");
    }
    return appends.receive(leader, call);
  }

  private <T> CompletableFuture<T> serially(
      Executor executor, Callable<CompletableFuture<T>> call) {
    return Futures.attemptOn(
        executor,
        () -> {
          if (closed || !info.isAlive()) {
            throw new IOException("The replica is closed");
          }
          return call.call();
        });
  }
}
