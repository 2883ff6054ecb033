package dev.lockstep.statemachine.store;

import com.google.protobuf.MessageLite;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;

/** Changes to one slot that take effect together, in the order given. */
public final class RowBatch {
  private final List<byte[]> keys = new ArrayList<>();
  private final List<byte @Nullable []> values = new ArrayList<>();

  public RowBatch put(byte[] key, MessageLite value) {
    return put(key, value.toByteArray());
  }

  public RowBatch put(byte[] key, byte[] value) {
    keys.add(key);
    values.add(value);
    return this;
  }

  public RowBatch delete(byte[] key) {
    keys.add(key);
    values.add(null);
    return this;
  }

  void addTo(WriteBatch batch, long slot) throws RocksDBException {
    for (int i = 0; i < keys.size(); i++) {
      byte[] key = Keys.inSlot(slot, keys.get(i));
      byte[] value = values.get(i);
      if (value == null) {
        batch.delete(key);
      } else {
        batch.put(key, value);
      }
    }
  }
}
