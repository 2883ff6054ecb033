package dev.lockstep.server.storage.journal;

import static dev.lockstep.server.storage.journal.SyncBatch.BLOCK_BYTES;
import static dev.lockstep.server.storage.journal.SyncBatch.HEADER_BYTES;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Optional;

/** Finds the rounds of one segment, each by whichever of its headers is left. */
final class SegmentScanner {
  private final FileChannel file;
  private final long size;
  private final int segment;
  private final long salt;
  private final ByteBuffer roundBuffer;
  private final ByteBuffer headerBuffer = ByteBuffer.allocate(HEADER_BYTES);

  /** The buffer holds the largest round. */
  SegmentScanner(FileChannel file, int segment, long salt, ByteBuffer roundBuffer)
      throws IOException {
    this.file = file;
    this.size = file.size();
    this.segment = segment;
    this.salt = salt;
    this.roundBuffer = roundBuffer;
  }

  long size() {
    return size;
  }

  /** Empty if the round's frames cannot be known. The next call overwrites their data. */
  Optional<SyncBatchContents> roundAt(long offset) throws IOException {
    return roundAt(offset, /* padded= */ false);
  }

  /** The same, but also of a round that the end of the file cuts short. */
  Optional<SyncBatchContents> remainsAt(long offset) throws IOException {
    return roundAt(offset, /* padded= */ true);
  }

  private Optional<SyncBatchContents> roundAt(long offset, boolean padded) throws IOException {
    Optional<SyncBatch> header = headerStartingAt(offset);
    long lastEnd = Math.min(size, offset + SyncBatch.MAX_BYTES);
    for (long end = offset + BLOCK_BYTES; header.isEmpty() && end <= lastEnd; end += BLOCK_BYTES) {
      header = headerEndingAt(end).filter(second -> second.address() == address(offset));
    }
    if (header.isEmpty()) {
      return Optional.empty();
    }
    SyncBatch round = header.get();
    ByteBuffer bytes = read(roundBuffer, offset, round.bytes());
    if (padded) {
      int stored = bytes.limit();
      bytes.limit(round.bytes()).put(stored, new byte[round.bytes() - stored]);
    }
    Optional<SyncBatchContents> found = SyncBatchContents.of(round, bytes);
    if (found.isPresent() && !found.get().intact() && isContradicted(round, offset)) {
      return Optional.empty();
    }
    return found;
  }

  /** A write that the disk lost can bare a page of a torn round that once lay in the same place. */
  private boolean isContradicted(SyncBatch round, long offset) throws IOException {
    return headerEndingAt(offset + round.bytes()).filter(other -> !other.equals(round)).isPresent();
  }

  /** Whether a later round was begun. The second header of the round at the offset is no sign. */
  boolean hasRoundAfter(long offset) throws IOException {
    for (long edge = offset + BLOCK_BYTES; edge <= size; edge += BLOCK_BYTES) {
      if (headerStartingAt(edge).isPresent()
          || headerEndingAt(edge).filter(round -> round.address() > address(offset)).isPresent()) {
        return true;
      }
    }
    return false;
  }

  private Optional<SyncBatch> headerStartingAt(long start) throws IOException {
    return SyncBatch.read(read(headerBuffer, start, HEADER_BYTES), salt)
        .filter(round -> round.address() == address(start));
  }

  private Optional<SyncBatch> headerEndingAt(long end) throws IOException {
    return SyncBatch.read(read(headerBuffer, end - HEADER_BYTES, HEADER_BYTES), salt)
        .filter(round -> round.address() + round.bytes() == address(end));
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
