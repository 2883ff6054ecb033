package dev.lockstep.server.journal;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * Where an entry's data lies. An address is a segment's number above 32 bits of offset.
 *
 * @param checksum kept in memory only, so that one entry can be checked without its whole round
 */
record Location(long address, int length, int checksum) {
  static long address(int segment, long offset) {
    return (long) segment << Integer.SIZE | offset;
  }

  static int segmentOf(long address) {
    return (int) (address >>> Integer.SIZE);
  }

  static long offsetOf(long address) {
    return Integer.toUnsignedLong((int) address);
  }

  /** Of the entry whose frame ends at the position of {@code round}. */
  static Location of(Frame.Put frame, ByteBuffer round, long roundAddress) {
    int length = frame.entry().getData().size();
    int start = round.position() - length;
    return new Location(roundAddress + start, length, checksumOf(round.slice(start, length)));
  }

  static int checksumOf(ByteBuffer bytes) {
    var crc = new CRC32C();
    crc.update(bytes);
    return (int) crc.getValue();
  }
}
