package dev.lockstep.server.storage.journal;

import com.google.common.base.Ticker;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The batches that consumers have lately read or are about to, off the heap and by address. An
 * address is never used again, so nothing here goes stale. Memory is allocated in slabs as it is
 * needed, and the oldest slab that nobody has pinned is reused. Nobody waits for room.
 */
final class ReadCache {
  /** Room for the usual full batch. */
  static final int SLAB_BYTES = (1 << 20) + (16 << 10);

  /** Where a batch comes from the first time. */
  interface Source {
    void fill(long address, ByteBuffer target);
  }

  /** A load that takes longer than this, and 1 ns for each two bytes, has waited for a disk. */
  private static final long SLOW_LOAD_NANOS = 100_000;

  private final Ticker clock;
  private final long maxSlabs;

  /** Leaves most of the room to what is being sent, and to readers who follow close behind. */
  private final long maxAheadBytes;

  private final Map<Long, Entry> entries = new HashMap<>();

  /** Oldest first. The last is being filled. */
  private final Deque<Slab> slabs = new ArrayDeque<>();

  private long aheadBytes;

  ReadCache(long maxBytes) {
    this(maxBytes, Ticker.systemTicker());
  }

  ReadCache(long maxBytes, Ticker clock) {
    this.clock = clock;
    maxSlabs = maxBytes / SLAB_BYTES;
    maxAheadBytes = maxBytes / 4;
  }

  /** The batch's place, which stays until it is unpinned; null if there is no room. */
  synchronized @Nullable Entry pin(long address, int length) {
    Entry entry = entries.get(address);
    if (entry == null) {
      return add(address, length);
    }
    if (entry.bytes.capacity() != length) {
      return null;
    }
    entry.clearAhead();
    entry.slab.pins++;
    return entry;
  }

  /** The same for a batch that nobody has asked for yet; null if it has a place already, too. */
  synchronized @Nullable Entry pinAhead(long address, int length) {
    if (aheadBytes + length > maxAheadBytes || entries.containsKey(address)) {
      return null;
    }
    Entry entry = add(address, length);
    if (entry != null) {
      entry.ahead = true;
      aheadBytes += length;
    }
    return entry;
  }

  private @Nullable Entry add(long address, int length) {
    Slab slab = slabs.peekLast();
    if (slab == null || slab.usedBytes + length > SLAB_BYTES) {
      slab = length <= SLAB_BYTES ? nextSlab() : null;
    }
    if (slab == null) {
      return null;
    }
    var entry = new Entry(address, slab, slab.memory.slice(slab.usedBytes, length));
    slab.usedBytes += length;
    slab.pins++;
    slab.entries.add(entry);
    entries.put(address, entry);
    return entry;
  }

  private @Nullable Slab nextSlab() {
    Slab slab = slabs.size() < maxSlabs ? new Slab() : evictOldest();
    if (slab != null) {
      slabs.addLast(slab);
    }
    return slab;
  }

  private @Nullable Slab evictOldest() {
    for (Iterator<Slab> oldestFirst = slabs.iterator(); oldestFirst.hasNext(); ) {
      Slab slab = oldestFirst.next();
      if (slab.pins == 0) {
        oldestFirst.remove();
        for (Entry entry : slab.entries) {
          entry.clearAhead();
          entries.remove(entry.address);
        }
        slab.entries.clear();
        slab.usedBytes = 0;
        return slab;
      }
    }
    return null;
  }

  private static final class Slab {
    final ByteBuffer memory = ByteBuffer.allocateDirect(SLAB_BYTES);
    final List<Entry> entries = new ArrayList<>();
    int usedBytes;
    int pins;
  }

  /** One batch. Its own lock covers only loading, so the disk holds up no other batch. */
  final class Entry {
    private final long address;
    private final Slab slab;
    private final ByteBuffer bytes;
    private boolean ahead;
    private boolean loaded;
    private boolean slow;

    private Entry(long address, Slab slab, ByteBuffer bytes) {
      this.address = address;
      this.slab = slab;
      this.bytes = bytes;
    }

    /** The first caller reads it, and others wait for that. After a failure the next one tries. */
    synchronized ByteBuffer load(Source source) {
      if (!loaded) {
        long start = clock.read();
        source.fill(address, bytes.duplicate());
        slow = clock.read() - start > SLOW_LOAD_NANOS + bytes.capacity() / 2;
        loaded = true;
      }
      return bytes.duplicate();
    }

    /** Only time tells whether the page cache had it. */
    synchronized boolean wasSlowToLoad() {
      return slow;
    }

    void unpin() {
      synchronized (ReadCache.this) {
        slab.pins--;
      }
    }

    private void clearAhead() {
      aheadBytes -= ahead ? bytes.capacity() : 0;
      ahead = false;
    }
  }
}
