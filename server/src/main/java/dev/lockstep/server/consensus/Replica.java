package dev.lockstep.server.consensus;

import dev.lockstep.internal.state.Membership;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.LogPosition;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.replica.ReplicaState;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** This node's member of one Raft group. Installing a snapshot closes it and opens another. */
public interface Replica {
  default long group() {
    return spec().group();
  }

  GroupSpec spec();

  ReplicaState state();

  /** Empty for the metadata. */
  default Optional<PartitionLog> partitionLog() {
    return state() instanceof PartitionLog partition ? Optional.of(partition) : Optional.empty();
  }

  /** This node's member id. */
  String member();

  GroupLog log();

  Proposer proposer();

  Leadership leadership();

  Reconfiguration reconfiguration();

  long term();

  default long appliedIndex() {
    return state().progress().getIndex();
  }

  /** How far every voter is known to have the log. */
  long replicatedIndex();

  boolean isClosed();

  /** Fires when an entry is applied, when leadership is won or lost, and on closing. */
  ChangeNotifier changed();

  /** Completes with whether the entry was applied in time. */
  default CompletableFuture<Boolean> awaitApplied(long index, Duration timeout) {
    return changed()
        .await(() -> appliedIndex() >= index || isClosed(), timeout)
        .thenApply(settled -> appliedIndex() >= index);
  }

  /** The latest in its log, committed or not. */
  Membership membership();

  /**
   * For a replica that abstains: nobody has reached a later term, and a log that reaches the floor
   * has all that was committed.
   */
  CompletableFuture<?> boundLoss(long term, LogPosition floor, long generation);

  /** Why it does not vote, if it does not. */
  Optional<ReplicaHealth.Trouble> abstention();

  /** For {@link Replicas} alone. Blocks until nothing more is applied or written. */
  void close();
}
