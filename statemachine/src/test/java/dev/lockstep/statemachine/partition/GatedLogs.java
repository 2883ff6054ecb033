package dev.lockstep.statemachine.partition;

import dev.lockstep.statemachine.compaction.CompactionGate;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.Keyspace;
import java.util.Optional;

/** Lets tests in other packages choose a log's gate, which nothing else may. */
public final class GatedLogs {
  private GatedLogs() {}

  public static PartitionLog open(Keyspace keyspace, EntryStore entries, CompactionGate gate) {
    return new PartitionLog(keyspace, entries, Optional.empty(), gate);
  }
}
