package dev.lockstep.statemachine.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/** The keys of a slot's rows: one letter for the kind of row, then what tells them apart. */
public final class Keys {
  private Keys() {}

  public static byte[] of(char kind) {
    return new byte[] {(byte) kind};
  }

  /** Big-endian, so that keys sort as their numbers do. The number must not be negative. */
  public static byte[] of(char kind, long number) {
    return ByteBuffer.allocate(1 + Long.BYTES).put((byte) kind).putLong(number).array();
  }

  public static byte[] of(char kind, String name) {
    return (kind + name).getBytes(UTF_8);
  }

  public static char kind(byte[] key) {
    return (char) key[0];
  }

  public static long number(byte[] key) {
    return ByteBuffer.wrap(key).getLong(1);
  }

  static byte[] inSlot(long slot, byte[] key) {
    return ByteBuffer.allocate(Long.BYTES + key.length).putLong(slot).put(key).array();
  }

  static byte[] startOf(long slot) {
    return inSlot(slot, new byte[0]);
  }
}
