package dev.lockstep.server.replica.snapshot;

import java.util.HashMap;
import java.util.Map;

/**
 * The sparse segments that are still losing batches. A round of compaction goes through a segment
 * in order, so to copy the rest of it would be to write into RocksDB what is about to be removed.
 */
final class ShrinkingSegments {
  /** Or a segment that loses a little in every round would stay sparse for good. */
  private static final int MAX_WAITS = 10;

  private record Wait(long liveBytes, int count) {}

  private Map<Integer, Wait> before = Map.of();
  private Map<Integer, Wait> waiting = new HashMap<>();

  /** Begins a pass over all segments. Those that it does not ask about are forgotten. */
  void beginPass() {
    before = waiting;
    waiting = new HashMap<>();
  }

  /** Whether to leave the sparse segment to the next pass. */
  boolean shouldWait(int segment, long liveBytes) {
    Wait last = before.getOrDefault(segment, new Wait(Long.MAX_VALUE, 0));
    boolean waits = liveBytes < last.liveBytes() && last.count() < MAX_WAITS;
    if (waits) {
      waiting.put(segment, new Wait(liveBytes, last.count() + 1));
    }
    return waits;
  }

  boolean isEmpty() {
    return waiting.isEmpty();
  }
}
