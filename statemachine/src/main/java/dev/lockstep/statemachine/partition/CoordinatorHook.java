package dev.lockstep.statemachine.partition;

import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.statemachine.transactions.PartitionTransactions;

/** What a partition of {@code @coordinators} applies besides its log. A data partition has none. */
public interface CoordinatorHook {
  /** Builds the coordinator from the partition's rows, each time that a replica opens. */
  interface Loader {
    CoordinatorHook load(RowCursor rows, PartitionTransactions transactions);
  }

  Verdict apply(Coordinate operation, ApplyContext context);

  /** The marker has ended a transaction that was open in this partition. */
  void onTransactionEnded(Marker marker, RowBatch rows);
}
