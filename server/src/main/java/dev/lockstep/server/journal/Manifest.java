package dev.lockstep.server.journal;

import java.nio.ByteBuffer;

/**
 * Which segments recovery reads. With it, a lost last segment cannot pass for a shorter journal.
 *
 * @param replayStart segments before this one hold only batches that rows refer to
 * @param head the segment being written
 * @param headSequence the sequence of the head's first round
 */
record Manifest(long salt, int replayStart, int head, long headSequence) {
  /** Covers the manifest, rounds and frames. */
  static final int FORMAT = 1;

  static Manifest parse(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new Manifest(in.getLong(), in.getInt(), in.getInt(), in.getLong());
  }

  byte[] toBytes() {
    ByteBuffer out = ByteBuffer.allocate(24).putLong(salt).putInt(replayStart);
    return out.putInt(head).putLong(headSequence).array();
  }
}
