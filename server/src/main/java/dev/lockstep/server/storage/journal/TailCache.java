package dev.lockstep.server.storage.journal;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * An off-heap ring buffer in which sync batches are assembled and then stay until overwritten.
 * Direct I/O leaves nothing in the page cache, so this is what serves readers near the end.
 *
 * <p>The one writer never waits for readers. They copy without a lock, and discard the copy if its
 * sync batch was evicted meanwhile.
 */
final class TailCache {
  private record Region(int start, int length) {}

  private final ByteBuffer ring;

  /** By address, which is also the order of age. */
  private final NavigableMap<Long, Region> batches = new ConcurrentSkipListMap<>();

  private int next;

  TailCache(int bytes) {
    ring = DirectIo.allocate(bytes);
  }

  /** The whole ring, as a buffer for recovery, before any sync batch is reserved. */
  ByteBuffer borrowWhileEmpty() {
    return ring.slice();
  }

  /** Space for the sync batch at the address. Nobody knows to ask for it until it is written. */
  ByteBuffer reserve(long address, int length) {
    if (next + length > ring.capacity()) {
      evictStartingIn(next, ring.capacity());
      next = 0;
    }
    evictStartingIn(next, next + length);
    // Whoever sees a new byte must also see the eviction.
    VarHandle.fullFence();
    batches.put(address, new Region(next, length));
    next += length;
    return ring.slice(next - length, length);
  }

  private void evictStartingIn(int from, int to) {
    while (!batches.isEmpty()) {
      int start = batches.firstEntry().getValue().start();
      if (start < from || start >= to) {
        return;
      }
      batches.pollFirstEntry();
    }
  }

  /** A copy in one of the buffers, or null if the bytes are no longer here. */
  @Nullable ByteBuffer read(long address, int length, IntFunction<ByteBuffer> buffers) {
    Map.Entry<Long, Region> batch = batches.floorEntry(address);
    if (batch == null || address + length > batch.getKey() + batch.getValue().length()) {
      return null;
    }
    int start = batch.getValue().start() + (int) (address - batch.getKey());
    ByteBuffer copy = buffers.apply(length).put(0, ring, start, length);
    VarHandle.fullFence();
    // An address is never used again, so one that is still here was here throughout.
    return batches.containsKey(batch.getKey()) ? copy : null;
  }
}
