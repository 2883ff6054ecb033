package dev.lockstep.statemachine.replica;

import static com.google.protobuf.UnsafeByteOperations.unsafeWrap;

import dev.lockstep.internal.state.Row;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.Slot;
import dev.lockstep.statemachine.store.StateClosedException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Every row of a replica at one applied index, a chunk at a time. Applying goes on meanwhile. */
public final class SnapshotReader implements AutoCloseable {
  private final ReplicaState state;
  private final EntryStore.Pin pin;
  private final RowCursor cursor;
  private boolean closed;

  SnapshotReader(ReplicaState state, Slot slot, EntryStore entries) {
    this.state = state;
    pin = entries.pin();
    try {
      cursor = slot.cursor();
    } catch (RuntimeException e) {
      pin.close();
      throw e;
    }
    cursor.seek(new byte[0]);
  }

  /** The next rows, stopping once they pass {@code maxBytes}. Empty at the end. */
  public synchronized List<Row> next(int maxBytes) {
    if (closed) {
      throw new StateClosedException();
    }
    var rows = new ArrayList<Row>();
    for (int bytes = 0; bytes < maxBytes && cursor.hasRow(); cursor.next()) {
      Optional<byte[]> value = state.export(cursor);
      if (value.isPresent()) {
        Row row =
            Row.newBuilder()
                .setKey(unsafeWrap(cursor.key()))
                .setValue(unsafeWrap(value.get()))
                .build();
        rows.add(row);
        bytes += row.getSerializedSize();
      }
    }
    return rows;
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      cursor.close();
      pin.close();
    }
  }
}
