package dev.lockstep.statemachine.transfer;

import dev.lockstep.internal.state.Damage;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.JournalReferences;
import dev.lockstep.statemachine.compaction.KeyIndex;
import dev.lockstep.statemachine.replica.DamageMark;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.Salvage;
import dev.lockstep.statemachine.store.StateStore;
import java.util.Optional;

/** Works out what each replica has lost in a {@link Salvage}, and marks it for repair. */
public final class SalvagedReplicas {
  private SalvagedReplicas() {}

  /** Returns whether the damaged state may hold rows of the group that no earlier one does. */
  public static boolean mark(long group, Salvage salvage, StateStore store) {
    if (!salvage.mayLack(group, Keys.of('A'), Keys.after(Keys.LAST_REPLICATED))) {
      return false;
    }
    char uses = JournalReferences.SEGMENT_USE;
    boolean onlyBatchesOrIndex =
        !salvage.mayLack(group, Keys.of(uses), Keys.of(BatchRows.BATCH))
            && !salvage.mayLack(
                group, Keys.after(BatchRows.BATCH), Keys.after(Keys.LAST_REPLICATED));
    Keyspace keyspace = store.keyspace(group);
    var rows = new RowBatch();
    KeyIndex.clear(rows);
    keyspace.write(rows);
    Optional<Damage> known = DamageMark.of(keyspace);
    if (known.filter(damage -> damage.getKind() == Damage.Kind.ROWS_LOST).isPresent()) {
      // It has been closed ever since.
      return false;
    }
    if (!onlyBatchesOrIndex || known.isEmpty()) {
      DamageMark.set(
          keyspace,
          Damage.newBuilder()
              .setKind(onlyBatchesOrIndex ? Damage.Kind.BYTES : Damage.Kind.ROWS_LOST)
              .setDetail("Some of its rows were in a block of RocksDB's that failed its checksum.")
              .build());
    }
    return true;
  }
}
