package dev.lockstep.server.storage.journal;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import org.jspecify.annotations.Nullable;

/**
 * Reads finished segments through the kernel's page cache, and the rest as the journal does. It
 * serves one page of one consumer and keeps one file open meanwhile. Nothing outlives the read, so
 * no deleted segment is held on to, and an interrupt closes nobody else's file.
 */
final class PageCacheReader implements ReadCache.Source, AutoCloseable {
  private final Segments segments;
  private final TailCache tail;
  private final SegmentReader direct;
  private @Nullable FileChannel file;
  private int openSegment;

  PageCacheReader(Segments segments, TailCache tail, SegmentReader direct) {
    this.segments = segments;
    this.tail = tail;
    this.direct = direct;
  }

  @Override
  public void fill(long address, ByteBuffer target) {
    if (tail.read(address, target.limit(), length -> target) != null) {
      return;
    }
    int segment = Location.segmentOf(address);
    // The head is written past the page cache, where a stale page could mislead recovery.
    if (segment >= segments.manifest().head()) {
      direct.read(segments.path(segment), Location.offsetOf(address), target);
      return;
    }

    try {
      FileChannel channel = open(segment);
      while (target.hasRemaining()) {
        if (channel.read(target, Location.offsetOf(address) + target.position()) < 0) {
          throw new EOFException();
        }
      }

    } catch (IOException e) {
      throw SegmentReader.failure(segments.path(segment), e);
    }
  }

  private FileChannel open(int segment) throws IOException {
    if (file == null || segment != openSegment) {
      close();
      file = FileChannel.open(segments.path(segment));
      openSegment = segment;
    }
    return file;
  }

  @Override
  public void close() {
    try {
      if (file != null) {
        file.close();
      }
    } catch (IOException e) {
      throw SegmentReader.failure(segments.path(openSegment), e);
    } finally {
      file = null;
    }
  }
}
