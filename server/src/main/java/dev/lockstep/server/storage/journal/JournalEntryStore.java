package dev.lockstep.server.storage.journal;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.statemachine.replica.BatchLease;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.wire.Batches;
import java.nio.ByteBuffer;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicLong;

/** The bytes of entries, wherever they are: on the heap, in the tail cache or in a segment. */
final class JournalEntryStore implements EntryStore {
  /** Few, since the journal's writes wait for the same disk. */
  private static final int READ_AHEAD_THREADS = 2;

  private final Segments segments;
  private final SegmentReader reader;
  private final TailCache cache;
  private final ReadCache readCache;

  /** Its queue is bounded by the room that the read cache gives to reading ahead. */
  private final ExecutorService readAhead = Threads.pool("read-ahead", READ_AHEAD_THREADS);

  private final long heapBudgetBytes;
  private final AtomicLong heapBytes = new AtomicLong();

  /** From epoch to the number of its pins that are open. */
  private final NavigableMap<Long, Integer> pins = new TreeMap<>();

  private long epoch;

  JournalEntryStore(
      Segments segments,
      SegmentReader reader,
      TailCache cache,
      ReadCache readCache,
      long heapBudgetBytes) {
    this.reader = reader;
    this.segments = segments;
    this.cache = cache;
    this.heapBudgetBytes = heapBudgetBytes;
    this.readCache = readCache;
  }

  @Override
  public ByteString read(long address, int length) {
    ByteBuffer cached = cache.read(address, length, ByteBuffer::allocate);
    return cached != null ? UnsafeByteOperations.unsafeWrap(cached) : readFromDisk(address, length);
  }

  @Override
  public ByteString readFromDisk(long address, int length) {
    ByteBuffer target = ByteBuffer.allocate(length);
    return UnsafeByteOperations.unsafeWrap(
        reader.read(segments.path(segmentOf(address)), Location.offsetOf(address), target));
  }

  @Override
  public Reader openReader(BatchLease lease) {
    return new CachingReader(
        readCache, new PageCacheReader(segments, cache, reader), lease, readAhead);
  }

  void close() {
    readAhead.shutdown();
  }

  @Override
  public boolean usesDirectIo() {
    return reader.isDirect();
  }

  /** Checked, so that a corrupt byte is not replicated or applied. */
  ByteString read(Location location) {
    return checked(read(location.address(), location.length()), location);
  }

  /** Throws {@link DamageException} unless the disk holds the entry. */
  void readBack(Location location) {
    checked(readFromDisk(location.address(), location.length()), location);
  }

  private ByteString checked(ByteString bytes, Location location) {
    if (Batches.checksum(bytes) != location.checksum()) {
      throw new DamageException(
          "the entry at byte %s of %s does not match its checksum."
              .formatted(
                  Location.offsetOf(location.address()),
                  segments.path(segmentOf(location.address()))));
    }
    return bytes;
  }

  @Override
  public int segmentOf(long address) {
    return Location.segmentOf(address);
  }

  void retain(CachedEntry entry) {
    if (!entry.configuration) {
      heapBytes.addAndGet(entry.length);
    }
  }

  /** A configuration stays, outside the budget: it is small, and Ratis must always get it. */
  void release(CachedEntry entry) {
    if (entry.data != null && !entry.configuration) {
      entry.data = null;
      heapBytes.addAndGet(-entry.length);
    }
  }

  boolean isOverBudget() {
    return heapBytes.get() > heapBudgetBytes;
  }

  @Override
  public synchronized Pin pin() {
    Long pinned = epoch;
    pins.merge(pinned, 1, Integer::sum);
    return () -> unpin(pinned);
  }

  private synchronized void unpin(Long pinned) {
    pins.computeIfPresent(pinned, (key, open) -> open == 1 ? null : open - 1);
  }

  synchronized Journal.Readers currentReaders() {
    long last = epoch++;
    return () -> {
      synchronized (this) {
        return pins.floorKey(last) == null;
      }
    };
  }
}
