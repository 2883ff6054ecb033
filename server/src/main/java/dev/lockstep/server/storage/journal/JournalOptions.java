package dev.lockstep.server.storage.journal;

import dev.lockstep.server.storage.disk.Disk;

/**
 * How a journal uses its disk.
 *
 * @param segmentBytes when to start a new file; a single sync batch may be larger
 * @param cacheBytes the size of the tail cache, at least one largest sync batch
 * @param readCacheBytes the most that the cache of consumers' batches takes
 * @param directIo whether to bypass the page cache where the file system allows it
 */
public record JournalOptions(
    Disk disk, long segmentBytes, int cacheBytes, long readCacheBytes, boolean directIo) {
  public static final long MAX_SEGMENT_BYTES = 64 << 20;
  public static final int MIN_CACHE_BYTES = SyncBatch.MAX_BYTES;

  public JournalOptions {
    if (segmentBytes > MAX_SEGMENT_BYTES || cacheBytes < MIN_CACHE_BYTES) {
      throw new IllegalArgumentException(
          "Segments too large, or a cache smaller than a sync batch");
    }
  }

  JournalOptions withDirectIo(boolean usable) {
    return new JournalOptions(disk, segmentBytes, cacheBytes, readCacheBytes, usable);
  }
}
