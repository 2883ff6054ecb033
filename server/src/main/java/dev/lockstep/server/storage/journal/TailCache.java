package dev.lockstep.server.storage.journal;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * An off-heap ring buffer in which sync batches are assembled and then stay until overwritten.
 * Direct I/O leaves nothing in the page cache, so this is what serves readers near the end.
 */
final class TailCache {
  private record Region(int start, int length) {}

  private final ByteBuffer ring;

  /** By address, which is also the order of age. */
  private final NavigableMap<Long, Region> batches = new TreeMap<>();

  private int next;

  TailCache(int bytes) {
    ring = DirectIo.allocate(bytes);
  }

  /** The whole ring, as a buffer for recovery, before any sync batch is reserved. */
  ByteBuffer borrowWhileEmpty() {
    return ring.slice();
  }

  /** Space for the sync batch at the address. Nobody knows to ask for it until it is written. */
  synchronized ByteBuffer reserve(long address, int length) {
    if (next + length > ring.capacity()) {
      evictStartingIn(next, ring.capacity());
      next = 0;
    }
    evictStartingIn(next, next + length);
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

  synchronized byte @Nullable [] read(long address, int length) {
    Map.Entry<Long, Region> batch = batches.floorEntry(address);
    if (batch == null || address + length > batch.getKey() + batch.getValue().length()) {
      return null;
    }
    var bytes = new byte[length];
    ring.get(batch.getValue().start() + (int) (address - batch.getKey()), bytes);
    return bytes;
  }
}
