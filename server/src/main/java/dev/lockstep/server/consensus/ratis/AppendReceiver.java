package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.peer.AppendAnswer;
import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.server.consensus.Voters;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.server.impl.RatisInternals;

/** Answers a leader's appends, which {@link RaftInbox} hands it one at a time. */
record AppendReceiver(
    RatisReplica replica,
    ReplicaContext context,
    RatisInternals ratis,
    GroupLog log,
    ElectionTimer electionTimer) {
  /**
   * No write waits for a follower to apply it, so small ones are applied together at the next tick.
   */
  private static final int MAX_BYTES_APPLIED_LATER = 64 << 10;

  CompletableFuture<AppendAnswer> receive(String leader, AppendCall call) throws IOException {
    if (call.getTerm() >= ratis.division().getInfo().getCurrentTerm()) {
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
    long term = ratis.division().getInfo().getCurrentTerm();
    Voters voters = replica.voters();
    if (call.getTerm() > term
        || (call.getTerm() == term && ratis.division().getInfo().getLeaderId() == null)) {
      electionTimer.yieldToAnother();
    }
    var request =
        AppendEntriesRequestProto.newBuilder()
            .setServerRequest(RatisMessages.route(leader, ratis.division()))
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
    if (ratis.division().getInfo().getCurrentTerm() != term || !replica.voters().equals(voters)) {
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
}
