package dev.lockstep.lab.bench;

import com.google.common.primitives.Longs;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;

/**
 * The value of the record with each sequence number: that number, and random bytes that follow from
 * it. So both systems get the same records, and a reader can check each without a copy of them all.
 *
 * @param writer tells apart, in a value's first byte, the senders that share a topic
 */
record Payloads(int bytes, byte writer) {
  static final Payloads KIBIBYTE = new Payloads(1024);

  private static final int POOL_BITS = 22;
  private static final byte[] POOL = new byte[(1 << POOL_BITS) + KIBIBYTE.bytes];

  static {
    new SplittableRandom(1).nextBytes(POOL);
  }

  Payloads(int bytes) {
    this(bytes, (byte) 0);
  }

  static int writerOf(byte[] value) {
    return value.length == 0 ? -1 : value[0];
  }

  void fill(long sequence, byte[] value) {
    ByteBuffer.wrap(value).putLong(sequence).put(POOL, poolOffset(sequence), bytes - Long.BYTES);
    value[0] = writer;
  }

  /** The value's sequence number; -1 if it is not a value that {@link #fill} makes. */
  long sequenceOf(byte[] value) {
    if (value.length != bytes || writerOf(value) != writer) {
      return -1;
    }
    long sequence = Longs.fromByteArray(value) & (-1L >>> Byte.SIZE);
    int from = poolOffset(sequence);
    return Arrays.equals(value, Long.BYTES, bytes, POOL, from, from + bytes - Long.BYTES)
        ? sequence
        : -1;
  }

  private static int poolOffset(long sequence) {
    return (int) ((sequence * 0x9e3779b97f4a7c15L) >>> (Long.SIZE - POOL_BITS));
  }
}
