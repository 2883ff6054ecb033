package dev.lockstep.statemachine.transfer;

import static com.google.protobuf.UnsafeByteOperations.unsafeWrap;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.WireFormat;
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
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;

/** The sending end of a snapshot transfer. Applying goes on meanwhile. */
public final class LocalSource implements SnapshotSource, AutoCloseable {
  /** With one full batch more, a chunk is still too small to be a humongous object in G1. */
  private static final int CHUNK_BYTES = 768 << 10;

  private final LogView view;
  private final Consumer<DamagedStateException> onDamage;

  /** Shared by those who read batches, so that their waits for the disk overlap. */
  private final ReadWriteLock closing = new ReentrantReadWriteLock();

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
          bytes += add(rows.key(), unsafeWrap(rows.value()), chunk);
          rows.next();
        }
      }
      nextKey = rows.hasRow() ? rows.key() : end;
    }
    return chunk;
  }

  @Override
  public List<Row> batches(long firstOffset, long lastOffset) {
    closing.readLock().lock();
    try {
      checkOpen();
      return readBatches(firstOffset, lastOffset);
    } finally {
      closing.readLock().unlock();
    }
  }

  private List<Row> readBatches(long firstOffset, long lastOffset) {
    var chunk = new ArrayList<Row>();
    try (RowCursor rows = view.batchesEndingIn(firstOffset, lastOffset)) {
      for (int bytes = 0; bytes < CHUNK_BYTES && rows.hasRow(); rows.next()) {
        bytes += add(rows.key(), batchAt(rows), chunk);
      }
    }
    return chunk;
  }

  private ByteString batchAt(RowCursor rows) {
    try {
      return serialize(view.resolve(rows.value(BatchRow.parser())));
    } catch (DamagedStateException e) {
      onDamage.accept(e);
      return ByteString.EMPTY;
    }
  }

  /** Without copying the payload: a message's fields may come in any order. */
  private static ByteString serialize(BatchRow row) {
    ByteString payload = row.getPayload();
    var prefix =
        new byte
            [CodedOutputStream.computeBytesSize(BatchRow.PAYLOAD_FIELD_NUMBER, payload)
                - payload.size()];
    try {
      CodedOutputStream out = CodedOutputStream.newInstance(prefix);
      out.writeTag(BatchRow.PAYLOAD_FIELD_NUMBER, WireFormat.WIRETYPE_LENGTH_DELIMITED);
      out.writeUInt32NoTag(payload.size());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return row.toBuilder()
        .clearLocation()
        .build()
        .toByteString()
        .concat(unsafeWrap(prefix))
        .concat(payload);
  }

  private static int add(byte[] key, ByteString value, List<Row> chunk) {
    Row row = Row.newBuilder().setKey(unsafeWrap(key)).setValue(value).build();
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
    closing.writeLock().lock();
    try {
      if (!closed) {
        closed = true;
        view.close();
      }
    } finally {
      closing.writeLock().unlock();
    }
  }
}
