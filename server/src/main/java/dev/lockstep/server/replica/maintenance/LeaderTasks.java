package dev.lockstep.server.replica.maintenance;

import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.internal.peer.InspectCall;
import dev.lockstep.internal.state.Expire;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.CompactionStalls;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.ReplicaHealth;
import dev.lockstep.server.replica.verification.ReplicaVerifier;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.partition.Retention;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/**
 * The background tasks of one partition's leader. A review reads no disk, and starts what is due.
 */
final class LeaderTasks {
  /** What these tasks share across the partitions of a node. */
  record Shared(
      ReplicaVerifier verifier,
      ReplicaHealth health,
      CompactionStalls stalls,
      Executor compactionPool,
      Semaphore comparisons,
      Duration digestInterval) {}

  private final Replica replica;
  private final PartitionLog log;
  private final Shared shared;
  private final Compactor compactor;
  private CompletableFuture<?> proposal = CompletableFuture.completedFuture(null);

  /** Retention by size has nothing more to take until the log or its policy changes. */
  private volatile List<Long> sizedAt = List.of();

  private volatile long comparedIndex;
  private long nextComparisonNanos;

  LeaderTasks(Replica replica, Shared shared) {
    this.replica = replica;
    this.shared = shared;
    log = replica.partitionLog().orElseThrow();
    compactor = new Compactor(replica, log, shared);
    nextComparisonNanos = System.nanoTime() + shared.digestInterval().toNanos();
  }

  boolean closeIfDeposed() {
    boolean deposed = replica.isClosed() || !replica.leadership().isReady();
    if (deposed) {
      shared.stalls().clear(replica.group());
    }
    return deposed;
  }

  void review(Partition partition) {
    LogHead head = log.head();
    if (partition.isNewerThan(head.getPolicy())) {
      // Nothing is removed under settings that are known to be out of date.
      if (proposal.isDone()) {
        proposal = partition.configure(replica);
      }
      return;
    }
    if (head.getRestorePending()) {
      finishRestoreIfOpen(partition, head);
      compareIfDue(partition);
      return;
    }
    if (proposal.isDone()
        && ((isExpiryDue(head) && !log.leases().blocksExpiry(head, replica.proposer().time()))
            || replica.proposer().needsStamp())) {
      proposal =
          replica
              .proposer()
              .propose(Operation.newBuilder().setExpire(Expire.getDefaultInstance()))
              .thenRun(() -> sizedAt = isHeld() ? List.of() : sizeOf(head));
    }
    if (head.getPolicy().getCompact()) {
      compactor.review();
    }
    compareIfDue(partition);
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

  private void compareIfDue(Partition partition) {
    long now = System.nanoTime();
    List<String> members = partition.members();
    if (members.size() > 1
        && now - nextComparisonNanos >= 0
        && replica.appliedIndex() > comparedIndex
        && shared.comparisons().tryAcquire()) {
      nextComparisonNanos = now + shared.digestInterval().toNanos();
      Futures.onDone(
          shared.verifier().compare(replica.group(), members, members, InspectCall.Depth.DIGEST),
          (vote, failure) -> {
            shared.comparisons().release();
            if (failure == null && members.stream().allMatch(m -> vote.voteOf(m).isPresent())) {
              // The entry that took the snapshot is no reason to take another.
              comparedIndex = vote.voteOf(members.get(0)).orElseThrow().getIndex() + 1;
            }
          });
    }
  }
}
