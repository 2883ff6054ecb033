package dev.lockstep.server.storage.journal;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import org.jspecify.annotations.Nullable;

/**
 * Reads finished segments through the kernel's page cache, which all consumers so share. It serves
 * one page of one consumer and keeps one file open meanwhile. Nothing outlives the read, so no
 * deleted segment is held on to, and an interrupt closes nobody else's file.
 */
final class PageCacheReader implements AutoCloseable {
  private final Segments segments;
  private @Nullable FileChannel file;
  private int openSegment;

  PageCacheReader(Segments segments) {
    this.segments = segments;
  }

  /** Fills the target, from its start to its limit. */
  ByteBuffer read(long address, ByteBuffer target) {
    int segment = Location.segmentOf(address);
    try {
      FileChannel channel = open(segment);
      while (target.hasRemaining()) {
        if (channel.read(target, Location.offsetOf(address) + target.position()) < 0) {
          throw new EOFException();
        }
      }
      return target.flip();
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
