package dev.lockstep.wire;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Maps a key to the partition that Kafka's default partitioner would choose. */
public final class KeyPartitioner {
  private static final int SEED = 0x9747b28c;
  private static final int MULTIPLIER = 0x5bd1e995;

  private KeyPartitioner() {}

  /** Reads the key's remaining bytes without moving its position. */
  public static int partitionOf(ByteBuffer key, int partitionCount) {
    return (murmur2(key) & Integer.MAX_VALUE) % partitionCount;
  }

  static int murmur2(ByteBuffer key) {
    ByteBuffer bytes = key.slice().order(ByteOrder.LITTLE_ENDIAN);
    int hash = SEED ^ bytes.remaining();
    while (bytes.remaining() >= Integer.BYTES) {
      int word = bytes.getInt() * MULTIPLIER;
      hash = (hash * MULTIPLIER) ^ ((word ^ (word >>> 24)) * MULTIPLIER);
    }
    if (bytes.hasRemaining()) {
      for (int shift = 0; bytes.hasRemaining(); shift += Byte.SIZE) {
        hash ^= Byte.toUnsignedInt(bytes.get()) << shift;
      }
      hash *= MULTIPLIER;
    }
    hash = (hash ^ (hash >>> 13)) * MULTIPLIER;
    return hash ^ (hash >>> 15);
  }
}
