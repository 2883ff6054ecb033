package dev.lockstep.server.storage.journal;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * Where a frame's data lies. An address is a segment's number above 32 bits of offset.
 *
 * @param checksum as the sync batch's directory has it, whatever the bytes are now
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

  static int checksumOf(ByteBuffer bytes) {
    var crc = new CRC32C();
    crc.update(bytes);
    return (int) crc.getValue();
  }
}
