package dev.lockstep.server.replica.maintenance;

import com.google.common.math.LongMath;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.internal.state.Cleaning;
import dev.lockstep.internal.state.Expire;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.CompactionStalls;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.statemachine.compaction.CompactionSchedule;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.partition.Retention;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * The background tasks of one partition's leader. A review reads no disk, and starts what is due.
 */
final class LeaderTasks {
  /** What these tasks share across the partitions of a node. */
  record Shared(
      ReplicaVerifier verifier,
      ReplicaHealth health,
      CompactionStalls stalls,
      Executor compactionPool) {}

  /** Where wall clocks cannot tell a quiet group's time, it needs a stamp every few minutes. */
  private static final long MAX_WAIT_MS = Duration.ofMinutes(1).toMillis();

  private final Replica replica;
  private final PartitionLog log;

  private final Compactor compactor;
  private CompletableFuture<?> proposal = CompletableFuture.completedFuture(null);

  /** Retention by size has nothing more to take until the log or its policy changes. */
  private volatile List<Long> sizedAt = List.of();

  LeaderTasks(Replica replica, Shared shared) {
    this.replica = replica;

    log = replica.partitionLog().orElseThrow();
    compactor = new Compactor(replica, log, shared);
  }

  /** Returns the milliseconds until another review is needed, if nothing changes before. */
  long review(Partition partition) {
    LogHead head = log.head();
    if (partition.isNewerThan(head.getPolicy())) {
      // Nothing is removed under settings that are known to be out of date.
      if (proposal.isDone()) {
        proposal = partition.configure(replica);
      }
      return 0;
    }
    if (head.getRestorePending()) {
      finishRestoreIfOpen(partition, head);
      return 0;
    }
    boolean expiryDue = isExpiryDue(head);
    boolean needsStamp = replica.proposer().needsStamp();
    if (proposal.isDone()
        && ((expiryDue && !log.leases().blocksExpiry(head, replica.proposer().time()))
            || needsStamp)) {
      proposal =
          replica
              .proposer()
              .propose(Operation.newBuilder().setExpire(Expire.getDefaultInstance()))
              .thenRun(() -> sizedAt = isHeld() ? List.of() : sizeOf(head));
    }
    if (head.getPolicy().getCompact()) {
      compactor.review();
    }
    return expiryDue || needsStamp || mayCompact(head)
        ? 0
        : Math.min(MAX_WAIT_MS, millisUntilExpiry(head));
  }

  /** Whether a round is under way, or time alone can make one due. */
  private static boolean mayCompact(LogHead head) {
    Cleaning cleaning = head.getCleaning();
    return head.getPolicy().getCompact()
        && (CompactionSchedule.isRunning(cleaning)
            || CompactionSchedule.isRequested(cleaning)
            || cleaning.getPassesCount() > 0
            || cleaning.getCleanedOffset() < head.getEndOffset());
  }

  private long millisUntilExpiry(LogHead head) {
    if (!head.getPolicy().hasRetentionMs() || head.getSums().getBatches() == 0) {
      return Long.MAX_VALUE;
    }
    long agesFromMs = Math.max(head.getOldestAppendMs(), head.getRestoredMs());
    return Math.max(
        0,
        LongMath.saturatedAdd(
            agesFromMs - replica.proposer().time(), head.getPolicy().getRetentionMs()));
  }

  /** Until then nothing is removed, since nobody can have read it. */
  private void finishRestoreIfOpen(Partition partition, LogHead head) {
    if (proposal.isDone()
        && !partition.topic().getRestoring()
        && head.getEndOffset() >= head.getRestoreSource().getEndOffset()) {
      var finish = SetRestoringRequest.getDefaultInstance();
      proposal = replica.proposer().propose(Operation.newBuilder().setSetRestoring(finish));
    }
  }

  /** Retention may have more to take once a backup releases its cut. */
  private boolean isHeld() {
    return log.leases().isHeld(replica.proposer().time());
  }

  private boolean isExpiryDue(LogHead head) {
    return Retention.isPastTime(head, replica.proposer().time())
        || (Retention.isPastSize(head) && !sizeOf(head).equals(sizedAt));
  }

  private static List<Long> sizeOf(LogHead head) {
    return List.of(
        head.getAppendedBytes(), head.getPolicy().getRevision(), head.getSums().getBytes());
  }
}
