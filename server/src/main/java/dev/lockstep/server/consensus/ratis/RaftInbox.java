package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.TakeOver;
import dev.lockstep.internal.peer.VoteAnswer;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.server.consensus.Voters;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.SerialExecutor;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.LogPosition;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteReplyProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.DivisionInfo;
import org.apache.ratis.server.impl.RatisInternals;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.util.ProtoUtils;

/**
 * Hands a replica the calls of other replicas, one at a time.
 *
 * <p>Ratis checks an append under its lock but stores the entries after letting go. A vote granted
 * in between would be judged on a log without entries that the old leader then counts as
 * replicated.
 */
final class RaftInbox {
  /**
   * No write waits for a follower to apply it, so small ones are applied together at the next tick.
   */
  private static final int MAX_BYTES_APPLIED_LATER = 64 << 10;

  private final RatisReplica replica;
  private final ReplicaContext context;
  private final RatisInternals ratis;
  private final GroupLog log;
  private final ElectionTimer electionTimer;
  private final DivisionInfo info;
  private final RaftRpcRequestProto route;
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
    route =
        RaftRpcRequestProto.newBuilder()
            .setReplyId(ratis.division().getId().toByteString())
            .setRaftGroupId(
                ProtoUtils.toRaftGroupIdProtoBuilder(RatisMessages.groupId(replica.group())))
            .build();
    serial = new SerialExecutor(context.pool());
  }

  CompletableFuture<AppendAnswer> append(String leader, AppendCall call) {
    // A change of term or role waits for an fsync, which the peer transport's thread must not.
    boolean routine = info.isFollower() && call.getTerm() == info.getCurrentTerm();
    return serially(routine ? serial::runBrief : serial, () -> appendNow(leader, call));
  }

  CompletableFuture<VoteAnswer> vote(String candidate, VoteCall call) {
    return serially(serial, () -> CompletableFuture.completedFuture(voteNow(candidate, call)));
  }

  CompletableFuture<Frame.Builder> takeOver(String leader, TakeOver call) {
    var request =
        StartLeaderElectionRequestProto.newBuilder()
            .setServerRequest(from(leader))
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
    if (call.getTerm() >= info.getCurrentTerm()) {
      checkOneHistory(leader, call);
    }
    replica.noteReplicated(call.getReplicatedIndex());
    Optional<CompletableFuture<Void>> extended =
        ratis.appendAsFollower(leader, call.getTerm(), () -> replica.raftLog().extend(call));
    return extended.isPresent()
        ? acceptWhen(extended.get(), call)
        : appendThroughRatis(leader, call);
  }

  private CompletableFuture<AppendAnswer> acceptWhen(
      CompletableFuture<Void> durable, AppendCall call) {
    long term = call.getTerm();
    long commitIndex =
        Math.min(call.getCommitIndex(), call.getPreviousIndex() + call.getEntriesCount());
    boolean appliesAtOnce =
        replica.group() == GroupIds.METADATA
            || call.getEntriesCount() == 0
            || call.getSerializedSize() > MAX_BYTES_APPLIED_LATER;
    return durable.thenApply(
        done -> {
          JournalRaftLog raftLog = replica.raftLog();
          boolean raised = raftLog.updateCommitIndex(commitIndex, term, /* isLeader= */ false);
          if (appliesAtOnce) {
            ratis.applyCommitted();
          } else if (raised) {
            replica.reviewSoon();
          }
          return AppendAnswer.newBuilder()
              .setResult(AppendAnswer.Result.ACCEPTED)
              .setTerm(term)
              .setCommitIndex(raftLog.getLastCommittedIndex())
              .build();
        });
  }

  private CompletableFuture<AppendAnswer> appendThroughRatis(String leader, AppendCall call)
      throws IOException {
    long term = info.getCurrentTerm();
    Voters voters = replica.voters();
    if (call.getTerm() > term || (call.getTerm() == term && info.getLeaderId() == null)) {
      electionTimer.yieldToAnother();
    }
    var request =
        AppendEntriesRequestProto.newBuilder()
            .setServerRequest(from(leader))
            .setLeaderTerm(call.getTerm())
            .setPreviousLog(
                RatisMessages.termIndex(call.getPreviousTerm(), call.getPreviousIndex()))
            .setLeaderCommit(call.getCommitIndex());
    long index = call.getPreviousIndex();
    for (Entry entry : call.getEntriesList()) {
      request.addEntries(RatisMessages.toRatis(++index, entry));
    }
    long previousIndex = call.getPreviousIndex();
    CompletableFuture<AppendEntriesReplyProto> replied =
        ratis.appendProtocol().appendEntriesAsync(request.build());
    if (info.getCurrentTerm() != term || !replica.voters().equals(voters)) {
      replica.reviewSoon();
    }
    return replied.thenApply(reply -> answer(reply, previousIndex));
  }

  /** A leader has every committed entry, unless more disks have failed than Raft can bear. */
  private void checkOneHistory(String leader, AppendCall call) throws IOException {
    long index = call.getPreviousIndex();
    if (index > ratis.division().getRaftLog().getLastCommittedIndex()) {
      return;
    }
    long own = log.termAt(index);
    if (own == GroupLog.NO_TERM
        ? call.getPreviousTerm() > log.base().term()
        : call.getPreviousTerm() != own) {
      String detail =
          ("It has committed entry %s, and its leader on %s has another in its place. Its files may"
                  + " hold the only copy of acknowledged records.")
              .formatted(index, MemberIds.nameOf(leader));
      context
          .health()
          .report(
              replica.group(),
              Damage.newBuilder().setKind(Damage.Kind.DIVERGED).setDetail(detail).build());
      throw new IOException(detail);
    }
  }

  private AppendAnswer answer(AppendEntriesReplyProto reply, long previousIndex) {
    // Ratis may report the commit index that it was told, though its own stops at the last fsync.
    long commitIndex =
        Math.min(reply.getFollowerCommit(), ratis.division().getRaftLog().getLastCommittedIndex());
    var answer = AppendAnswer.newBuilder().setTerm(reply.getTerm()).setCommitIndex(commitIndex);
    return switch (reply.getResult()) {
      case SUCCESS -> answer.setResult(AppendAnswer.Result.ACCEPTED).build();
      case NOT_LEADER -> answer.setResult(AppendAnswer.Result.STALE_TERM).build();
      case INCONSISTENCY, UNRECOGNIZED ->
          answer
              .setResult(AppendAnswer.Result.MISMATCH)
              .setNextIndex(resumeIndex(previousIndex, commitIndex))
              .build();
    };
  }

  /** Where the leader should try next: back over a whole conflicting term, not one entry a call. */
  private long resumeIndex(long previousIndex, long commitIndex) {
    if (previousIndex > log.lastIndex()) {
      return log.lastIndex() + 1;
    }
    long index = previousIndex;
    long conflicting = log.termAt(index);
    while (index > commitIndex && log.termAt(index) == conflicting) {
      index--;
    }
    return Math.max(index, commitIndex) + 1;
  }

  private VoteAnswer voteNow(String candidate, VoteCall call) throws IOException {
    if (!replica.guard().mayVoteFor(new LogPosition(call.getLastTerm(), call.getLastIndex()))) {
      return VoteAnswer.newBuilder().setTerm(info.getCurrentTerm()).build();
    }
    // One node that cannot hear the leader must not depose it for those that can.
    if (call.getPreVote() && replica.hasLeaderOtherThan(candidate)) {
      // The candidate may be in a later term, which only its answer to a heartbeat can show.
      replica.leadership().sendHeartbeatTo(candidate);
      return VoteAnswer.newBuilder().setTerm(info.getCurrentTerm()).build();
    }
    VoteAnswer answer =
        replica.voters().current().contains(candidate)
            ? answerVoter(candidate, call)
            : answerNonVoter(candidate, call);
    if (answer.getGranted()) {
      electionTimer.yieldToAnother();
    } else if (call.getPreVote()) {
      electionTimer.campaignEarly();
      replica.reviewNow();
    }
    replica.reviewSoon();
    return answer;
  }

  /**
   * The candidate may have joined while this replica was away. Ratis would refuse it, and a
   * majority made of the two would then never have a leader.
   */
  private VoteAnswer answerNonVoter(String candidate, VoteCall call) throws IOException {
    boolean granted =
        ratis.voteIfAhead(
            RaftPeerId.valueOf(candidate),
            call.getTerm(),
            TermIndex.valueOf(call.getLastTerm(), call.getLastIndex()),
            call.getPreVote());
    LogPosition last = log.last();
    return VoteAnswer.newBuilder()
        .setGranted(granted)
        .setTerm(info.getCurrentTerm())
        .setLastTerm(last.term())
        .setLastIndex(last.index())
        .build();
  }

  private VoteAnswer answerVoter(String candidate, VoteCall call) throws IOException {
    RequestVoteReplyProto reply =
        ratis
            .electionProtocol()
            .requestVote(
                RequestVoteRequestProto.newBuilder()
                    .setServerRequest(from(candidate))
                    .setCandidateTerm(call.getTerm())
                    .setPreVote(call.getPreVote())
                    .setCandidateLastEntry(
                        RatisMessages.termIndex(call.getLastTerm(), call.getLastIndex()))
                    .build());
    return VoteAnswer.newBuilder()
        .setGranted(reply.getServerReply().getSuccess())
        .setTerm(reply.getTerm())
        .setLastTerm(reply.getLastEntry().getTerm())
        .setLastIndex(reply.getLastEntry().getIndex())
        .build();
  }

  private RaftRpcRequestProto.Builder from(String member) {
    return route.toBuilder().setRequestorId(RaftPeerId.valueOf(member).toByteString());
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
