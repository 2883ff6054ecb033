package dev.lockstep.statemachine.transfer;

import static com.google.protobuf.UnsafeByteOperations.unsafeWrap;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Row;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.StateClosedException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** The sending end of a snapshot transfer. Applying goes on meanwhile. */
public final class LocalSource implements SnapshotSource, AutoCloseable {
  private static final int CHUNK_BYTES = 1 << 20;

  private final LogView view;
  private final Consumer<DamagedStateException> onDamage;
  private byte[] nextKey = Keys.of(Keys.FIRST_REPLICATED);
  private boolean closed;

  public LocalSource(
      Keyspace keyspace, EntryStore entries, Consumer<DamagedStateException> onDamage) {
    // Not in the middle of a merge.
    view = keyspace.exclusively(() -> new LogView(keyspace, entries));
    this.onDamage = onDamage;
  }

  public synchronized long appliedIndex() {
    checkOpen();
    return ReplicaState.progressOf(view.rows()).getIndex();
  }

  @Override
  public synchronized List<Row> nextRows() {
    checkOpen();
    byte[] end = Keys.after(Keys.LAST_REPLICATED);
    var chunk = new ArrayList<Row>();
    try (RowCursor rows = view.rows().between(nextKey, end)) {
      for (int bytes = 0; bytes < CHUNK_BYTES && rows.hasRow(); ) {
        if (rows.hasRowOf(BatchRows.BATCH)) {
          rows.seek(Keys.after(BatchRows.BATCH));
        } else {
          bytes += add(rows.key(), rows.value(), chunk);
          rows.next();
        }
      }
      nextKey = rows.hasRow() ? rows.key() : end;
    }
    return chunk;
  }

  @Override
  public synchronized List<Row> batches(long firstOffset, long lastOffset) {
    checkOpen();
    var chunk = new ArrayList<Row>();
    try (RowCursor rows = view.batchesEndingIn(firstOffset, lastOffset)) {
      for (int bytes = 0; bytes < CHUNK_BYTES && rows.hasRow(); rows.next()) {
        bytes += add(rows.key(), batchAt(rows), chunk);
      }
    }
    return chunk;
  }

  private byte[] batchAt(RowCursor rows) {
    try {
      return view.resolve(rows.value(BatchRow.parser())).toByteArray();
    } catch (DamagedStateException e) {
      onDamage.accept(e);
      return new byte[0];
    }
  }

  private static int add(byte[] key, byte[] value, List<Row> chunk) {
    Row row = Row.newBuilder().setKey(unsafeWrap(key)).setValue(unsafeWrap(value)).build();
    chunk.add(row);
    return row.getSerializedSize();
  }

  private void checkOpen() {
    if (closed) {
      throw new StateClosedException();
    }
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      view.close();
    }
  }
}
