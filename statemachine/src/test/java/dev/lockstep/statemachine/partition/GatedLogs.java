package dev.lockstep.statemachine.partition;

import dev.lockstep.statemachine.compaction.Gate;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Slot;

/** Lets tests in other packages choose a log's gate, which nothing else may. */
public final class GatedLogs {
  private GatedLogs() {}

  public static PartitionLog open(Slot slot, EntryStore entries, Gate gate) {
    return new PartitionLog(slot, entries, gate);
  }
}
