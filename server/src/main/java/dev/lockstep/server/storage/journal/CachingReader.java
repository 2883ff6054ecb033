package dev.lockstep.server.storage.journal;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.statemachine.replica.BatchLease;
import dev.lockstep.statemachine.replica.EntryStore;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads one page of one consumer through the {@link ReadCache}. If that came from the disk, the
 * next is read ahead. From the page cache, the hand-off would cost more than it saves.
 */
final class CachingReader implements EntryStore.Reader {
  private static final Logger LOG = LoggerFactory.getLogger(CachingReader.class);

  private final ReadCache cache;
  private final PageCacheReader source;
  private final BatchLease lease;
  private final Executor background;
  private final List<ReadCache.Entry> ahead = new ArrayList<>();
  private boolean fromDisk;

  CachingReader(ReadCache cache, PageCacheReader source, BatchLease lease, Executor background) {
    this.cache = cache;
    this.source = source;
    this.lease = lease;
    this.background = background;
  }

  @Override
  public ByteString read(long address, int length) {
    ReadCache.Entry entry = cache.pin(address, length);
    if (entry == null) {
      ByteBuffer own = ByteBuffer.allocate(length);
      source.fill(address, own.duplicate());
      return UnsafeByteOperations.unsafeWrap(own);
    }
    ByteBuffer bytes;
    try {
      bytes = entry.load(source);
    } catch (RuntimeException e) {
      entry.unpin();
      throw e;
    }
    fromDisk |= entry.wasSlowToLoad();
    return lease.borrow(bytes, entry::unpin);
  }

  @Override
  public boolean wantsReadAhead() {
    return fromDisk;
  }

  @Override
  public void readAhead(long address, int length) {
    ReadCache.Entry entry = cache.pinAhead(address, length);
    if (entry != null) {
      ahead.add(entry);
    }
  }

  @Override
  public void close() {
    try {
      source.close();
    } finally {
      if (!ahead.isEmpty()) {
        background.execute(this::loadAhead);
      }
    }
  }

  private void loadAhead() {
    try (source) {
      ahead.forEach(entry -> entry.load(source));
    } catch (RuntimeException e) {
      // The segment may have been deleted since. If it is damaged, whoever wants it will tell.
      LOG.debug("Cannot read ahead", e);
    } finally {
      ahead.forEach(ReadCache.Entry::unpin);
    }
  }
}
