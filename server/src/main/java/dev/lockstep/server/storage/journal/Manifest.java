package dev.lockstep.server.storage.journal;

import java.nio.ByteBuffer;

/**
 * Which segments recovery reads. With it, a lost last segment cannot be mistaken for a shorter
 * journal.
 *
 * @param replayStart segments before this one hold only batches that rows refer to
 * @param head the segment being written
 * @param headSequence the sequence of the head's first sync batch
 * @param headBytes how long the head is known to be; later sync batches may follow
 */
record Manifest(long salt, int replayStart, int head, long headSequence, long headBytes) {
  /** Covers the manifest, sync batches and frames. */
  static final int FORMAT = 1;

  static Manifest parse(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new Manifest(in.getLong(), in.getInt(), in.getInt(), in.getLong(), in.getLong());
  }

  Manifest withReplayStart(int segment) {
    return new Manifest(salt, segment, head, headSequence, headBytes);
  }

  Manifest withNextHead(long firstSequence) {
    return new Manifest(salt, replayStart, head + 1, firstSequence, 0);
  }

  Manifest withHeadBytes(long bytes) {
    return new Manifest(salt, replayStart, head, headSequence, bytes);
  }

  byte[] toBytes() {
    ByteBuffer out = ByteBuffer.allocate(32).putLong(salt).putInt(replayStart);
    return out.putInt(head).putLong(headSequence).putLong(headBytes).array();
  }
}
