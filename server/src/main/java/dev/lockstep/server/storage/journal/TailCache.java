package dev.lockstep.server.storage.journal;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A ring, outside the heap, in which rounds are put together and then stay until overwritten.
 * Direct I/O leaves nothing in the page cache, so this is what serves readers near the end.
 */
final class TailCache {
  private record Region(int start, int length) {}

  private final ByteBuffer ring;

  /** By address, which is also the order of age. */
  private final NavigableMap<Long, Region> rounds = new TreeMap<>();

  private int next;

  TailCache(int bytes) {
    ring = DirectIo.allocate(bytes);
  }

  /** The whole ring, as a buffer for recovery, before any round is reserved. */
  ByteBuffer borrowWhileEmpty() {
    return ring.slice();
  }

  /** Space for the round at the address. Nobody knows to ask for it until it is written. */
  synchronized ByteBuffer reserve(long address, int length) {
    if (next + length > ring.capacity()) {
      evictStartingIn(next, ring.capacity());
      next = 0;
    }
    evictStartingIn(next, next + length);
    rounds.put(address, new Region(next, length));
    next += length;
    return ring.slice(next - length, length);
  }

  private void evictStartingIn(int from, int to) {
    while (!rounds.isEmpty()) {
      int start = rounds.firstEntry().getValue().start();
      if (start < from || start >= to) {
        return;
      }
      rounds.pollFirstEntry();
    }
  }

  synchronized byte @Nullable [] read(long address, int length) {
    Map.Entry<Long, Region> round = rounds.floorEntry(address);
    if (round == null || address + length > round.getKey() + round.getValue().length()) {
      return null;
    }
    var bytes = new byte[length];
    ring.get(round.getValue().start() + (int) (address - round.getKey()), bytes);
    return bytes;
  }
}
