package dev.lockstep.client.consumer;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** One partition of a table view. The view's thread changes it, and any thread reads it. */
final class TablePartition {
  /** Where records go: the map that is shown, or one that is still being filled. */
  private Map<ByteBuffer, ConsumerRecord> latest = new ConcurrentHashMap<>();

  private volatile Map<ByteBuffer, ConsumerRecord> shown = Map.of();
  private volatile long shownUpTo = Cursor.EARLIEST;

  Map<ByteBuffer, ConsumerRecord> shown() {
    return shown;
  }

  boolean hasReached(long offset) {
    return shownUpTo >= offset;
  }

  void apply(ConsumerRecord record) {
    byte[] key = record.key();
    if (key != null && record.value() == null) {
      latest.remove(ByteBuffer.wrap(key));
    } else if (key != null) {
      latest.put(ByteBuffer.wrap(key), record);
    }
  }

  /** Call once everything before the cursor has been applied. */
  void showIfWhole(Cursor cursor) {
    if (cursor.hasWholeState()) {
      shown = latest;
      shownUpTo = cursor.position;
    }
  }

  void startOver() {
    latest = new ConcurrentHashMap<>();
  }
}
