package dev.lockstep.statemachine.transfer;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.JournalReferences;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import java.util.HashMap;
import java.util.List;

/** Exchanges a keyspace's batches, together with the counts of what they refer to. */
record BatchReplacer(Keyspace keyspace, EntryStore entries) {
  void delete(long first, long last, RowBatch rows) {
    replace(first, last, List.of(), rows);
  }

  /** Replaces those that end within the offsets, both included, in one write with the rows. */
  void replace(long first, long last, List<BatchRow> batches, RowBatch rows) {
    // The segment reclaimer changes rows and counts too.
    keyspace.exclusively(() -> keyspace.write(replacing(first, last, batches, rows)));
  }

  private RowBatch replacing(long first, long last, List<BatchRow> batches, RowBatch rows) {
    var references = new JournalReferences(keyspace, entries);
    var freed = new HashMap<Integer, Long>();
    byte[] from = BatchRows.keyAt(first);
    byte[] to = BatchRows.keyAt(last + 1);
    long bytes = 0;
    try (var view = new LogView(keyspace, entries);
        RowCursor old = view.batchesEndingIn(first, last)) {
      for (; old.hasRow(); old.next()) {
        byte[] value = old.value();
        bytes += value.length;
        try {
          references.countBytes(RowCursor.parse(value, BatchRow.parser()), freed);
        } catch (DamagedStateException malformed) {
          // Whatever it referred to stays counted, which is the safe side.
        }
      }
    }
    if (bytes > 0) {
      rows.deleteRange(from, to).frees(from, to, bytes);
    }
    batches.forEach(batch -> rows.put(BatchRows.keyAt(batch.getLastOffset()), batch));
    references.exchange(freed, batches, rows);
    return rows;
  }
}
