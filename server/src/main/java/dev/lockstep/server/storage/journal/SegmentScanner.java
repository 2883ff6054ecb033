package dev.lockstep.server.storage.journal;

import static dev.lockstep.server.storage.journal.SyncBatch.BLOCK_BYTES;
import static dev.lockstep.server.storage.journal.SyncBatch.HEADER_BYTES;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Optional;

/** Finds the sync batches of one segment, each by whichever of its headers is left. */
final class SegmentScanner {
  private final FileChannel file;
  private final long size;
  private final int segment;
  private final long salt;
  private final ByteBuffer batchBuffer;
  private final ByteBuffer headerBuffer = ByteBuffer.allocate(HEADER_BYTES);

  /** The buffer holds the largest sync batch. */
  SegmentScanner(FileChannel file, int segment, long salt, ByteBuffer batchBuffer)
      throws IOException {
    this.file = file;
    this.size = file.size();
    this.segment = segment;
    this.salt = salt;
    this.batchBuffer = batchBuffer;
  }

  long size() {
    return size;
  }

  /**
   * Empty if the sync batch's frames cannot be known. The next call overwrites their data.
   *
   * @param padded whether to take zeros for whatever the end of the file cuts off
   */
  Optional<SyncBatchContents> syncBatchAt(long offset, boolean padded) throws IOException {
    Optional<SyncBatch> header = headerStartingAt(offset);
    long lastEnd = Math.min(size, offset + SyncBatch.MAX_BYTES);
    for (long end = offset + BLOCK_BYTES; header.isEmpty() && end <= lastEnd; end += BLOCK_BYTES) {
      header = headerEndingAt(end).filter(second -> second.address() == address(offset));
    }
    if (header.isEmpty()) {
      return Optional.empty();
    }
    SyncBatch batch = header.get();
    ByteBuffer bytes = read(batchBuffer, offset, batch.bytes());
    if (padded) {
      int stored = bytes.limit();
      bytes.limit(batch.bytes()).put(stored, new byte[batch.bytes() - stored]);
    }
    Optional<SyncBatchContents> found = SyncBatchContents.of(batch, bytes);
    if (found.isPresent() && !found.get().intact() && isContradicted(batch, offset)) {
      return Optional.empty();
    }
    return found;
  }

  /** A write that the disk lost can expose a page of a torn sync batch that once lay here. */
  private boolean isContradicted(SyncBatch batch, long offset) throws IOException {
    return headerEndingAt(offset + batch.bytes()).filter(other -> !other.equals(batch)).isPresent();
  }

  /** Whether a later sync batch was begun. This one's own second header does not count. */
  boolean hasSyncBatchAfter(long offset) throws IOException {
    for (long edge = offset + BLOCK_BYTES; edge <= size; edge += BLOCK_BYTES) {
      if (headerStartingAt(edge).isPresent()
          || headerEndingAt(edge).filter(batch -> batch.address() > address(offset)).isPresent()) {
        return true;
      }
    }
    return false;
  }

  private Optional<SyncBatch> headerStartingAt(long start) throws IOException {
    return SyncBatch.read(read(headerBuffer, start, HEADER_BYTES), salt)
        .filter(batch -> batch.address() == address(start));
  }

  private Optional<SyncBatch> headerEndingAt(long end) throws IOException {
    return SyncBatch.read(read(headerBuffer, end - HEADER_BYTES, HEADER_BYTES), salt)
        .filter(batch -> batch.address() + batch.bytes() == address(end));
  }

  private long address(long offset) {
    return Location.address(segment, offset);
  }

  private ByteBuffer read(ByteBuffer buffer, long offset, int length) throws IOException {
    buffer.clear().limit(length);
    int read = 0;
    while (buffer.hasRemaining() && read >= 0) {
      read = file.read(buffer, offset + buffer.position());
    }
    return buffer.flip();
  }
}
