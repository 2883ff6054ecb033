package dev.lockstep.server.journal;

import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * The header of what one fsync makes durable: frames, padded with zeros to whole blocks.
 *
 * <p>A round is written only after the one before was synced. So a valid header attests that
 * everything before its own position is durable, whatever became of the rest of its round.
 */
record Round(long sequence, int frameBytes, int bodyChecksum) {
  static final int BLOCK_BYTES = 4096;
  static final int HEADER_BYTES = 24;
  static final int MAX_BYTES = 8 << 20;

  private static final int MAGIC = 0x4c534a31; // "LSJ1"

  static int paddedBytes(int frameBytes) {
    return (HEADER_BYTES + frameBytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
  }

  /** Pads the frames, which end at the buffer's position, and puts the header in front. */
  static void finish(ByteBuffer round, long sequence, long salt, long address) {
    int frameBytes = round.position() - HEADER_BYTES;
    round.put(new byte[round.remaining()]);
    var header = new Round(sequence, frameBytes, checksumOfBody(round));
    round.rewind().putInt(MAGIC).putLong(sequence).putInt(frameBytes).putInt(header.bodyChecksum);
    round.putInt(header.checksum(salt, address)).rewind();
  }

  /** Empty unless these bytes were written as a header, by this journal, at this address. */
  static Optional<Round> read(ByteBuffer in, long salt, long address) {
    if (in.remaining() < HEADER_BYTES || in.getInt() != MAGIC) {
      return Optional.empty();
    }
    var header = new Round(in.getLong(), in.getInt(), in.getInt());
    boolean valid =
        in.getInt() == header.checksum(salt, address)
            && header.frameBytes >= 0
            && header.frameBytes <= MAX_BYTES - HEADER_BYTES;
    return valid ? Optional.of(header) : Optional.empty();
  }

  int bytes() {
    return paddedBytes(frameBytes);
  }

  boolean matches(ByteBuffer round) {
    return round.limit() == bytes() && checksumOfBody(round) == bodyChecksum;
  }

  private static int checksumOfBody(ByteBuffer round) {
    return Location.checksumOf(round.slice(HEADER_BYTES, round.limit() - HEADER_BYTES));
  }

  /** The salt keeps a record that holds a copy of some journal from passing for a header. */
  private int checksum(long salt, long address) {
    ByteBuffer covered = ByteBuffer.allocate(32).putLong(salt).putLong(address);
    return Location.checksumOf(
        covered.putLong(sequence).putInt(frameBytes).putInt(bodyChecksum).flip());
  }
}
