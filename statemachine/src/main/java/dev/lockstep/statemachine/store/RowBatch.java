package dev.lockstep.statemachine.store;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;

/** Changes to one keyspace that take effect atomically, in the order given. */
public final class RowBatch {
  private interface Change {
    void addTo(WriteBatch batch, long keyspace) throws RocksDBException;
  }

  private static final class Put implements Change {
    final byte[] key;
    final byte[] value;

    Put(byte[] key, byte[] value) {
      this.key = key;
      this.value = value;
    }

    @Override
    public void addTo(WriteBatch batch, long keyspace) throws RocksDBException {
      batch.put(Keys.inKeyspace(keyspace, key), value);
    }
  }

  private final List<Change> changes = new ArrayList<>();
  private GarbageRange garbage = GarbageRange.NONE;

  public RowBatch put(byte[] key, MessageLite value) {
    return put(key, value.toByteArray());
  }

  public RowBatch put(byte[] key, byte[] value) {
    changes.add(new Put(key, value));
    return this;
  }

  public RowBatch delete(byte[] key) {
    changes.add((batch, keyspace) -> batch.delete(Keys.inKeyspace(keyspace, key)));
    return this;
  }

  /** Deletes the rows from one key up to, but not including, another. */
  public RowBatch deleteRange(byte[] from, byte[] to) {
    if (Arrays.compareUnsigned(from, to) < 0) {
      changes.add(
          (batch, keyspace) ->
              batch.deleteRange(Keys.inKeyspace(keyspace, from), Keys.inKeyspace(keyspace, to)));
    }
    return this;
  }

  public RowBatch deleteAll(char kind) {
    return deleteRange(Keys.of(kind), Keys.after(kind));
  }

  /** Hints that about so many bytes between the keys are now garbage, to be reclaimed. */
  public RowBatch frees(byte[] from, byte[] to, long bytes) {
    garbage =
        garbage.plus(new GarbageRange(ByteString.copyFrom(from), ByteString.copyFrom(to), bytes));
    return this;
  }

  boolean onlyPuts() {
    for (Change change : changes) {
      if (!(change instanceof Put)) {
        return false;
      }
    }
    return garbage.bytes() == 0;
  }

  void forEachPut(BiConsumer<byte[], byte[]> action) {
    for (Change change : changes) {
      if (change instanceof Put put) {
        action.accept(put.key, put.value);
      }
    }
  }

  GarbageRange garbage() {
    return garbage;
  }

  void addTo(WriteBatch batch, long keyspace) throws RocksDBException {
    for (Change change : changes) {
      change.addTo(batch, keyspace);
    }
  }
}
