package dev.lockstep.client.consumer;

import com.google.common.collect.Maps;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** One partition of a table view. The view's thread changes it, and any thread reads it. */
final class TablePartition {
  /** Where records go: the map that is shown, or one that is still being filled. */
  private Map<ByteBuffer, ConsumerRecord> latest = new ConcurrentHashMap<>();

  private volatile Map<ByteBuffer, ConsumerRecord> published = Map.of();
  private volatile long publishedUpTo = FetchPosition.EARLIEST;

  /**
   * Retention and trims write no tombstones, so the records below it are recognised by their
   * offsets.
   */
  private volatile long startOffset;

  private long sweptOffset;

  Map<ByteBuffer, ConsumerRecord> published() {
    long start = startOffset;
    return Maps.filterValues(published, record -> record.offset() >= start);
  }

  boolean hasReached(long offset) {
    return publishedUpTo >= offset;
  }

  void apply(ConsumerRecord record) {
    byte[] key = record.key();
    if (key != null && record.value() == null) {
      latest.remove(ByteBuffer.wrap(key));
    } else if (key != null) {
      latest.put(ByteBuffer.wrap(key), record);
    }
  }

  /** Call once everything before the position has been applied. */
  void publishIfComplete(FetchPosition position) {
    if (position.hasCompleteState()) {
      published = latest;
      startOffset = position.startOffset;
      publishedUpTo = position.offset;
      sweepIfDue();
    }
  }

  /** It looks at every key, and so waits until a quarter of them may be gone. */
  private void sweepIfDue() {
    long start = startOffset;
    if (start - sweptOffset > latest.size() / 4) {
      latest.values().removeIf(record -> record.offset() < start);
      sweptOffset = start;
    }
  }

  void startOver() {
    latest = new ConcurrentHashMap<>();
  }
}
