package dev.lockstep.statemachine.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/**
 * The keys of a keyspace's rows: one letter for the kind of row, then what tells them apart. Rows
 * with a lowercase letter are the same on every replica; those with an uppercase one are local to
 * this node.
 */
public final class Keys {
  public static final char FIRST_REPLICATED = 'a';
  public static final char LAST_REPLICATED = 'z';

  private Keys() {}

  public static byte[] of(char kind) {
    return new byte[] {(byte) kind};
  }

  /** Big-endian, so that keys sort as their numbers do. The number must not be negative. */
  public static byte[] of(char kind, long number) {
    return ByteBuffer.allocate(1 + Long.BYTES).put((byte) kind).putLong(number).array();
  }

  public static byte[] of(char kind, long first, long second) {
    ByteBuffer key = ByteBuffer.allocate(1 + 2 * Long.BYTES).put((byte) kind);
    return key.putLong(first).putLong(second).array();
  }

  /** Above every key of the kind. */
  public static byte[] after(char kind) {
    return of((char) (kind + 1));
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

  public static long secondNumber(byte[] key) {
    return ByteBuffer.wrap(key).getLong(1 + Long.BYTES);
  }

  static byte[] inKeyspace(long keyspace, byte[] key) {
    return ByteBuffer.allocate(Long.BYTES + key.length).putLong(keyspace).put(key).array();
  }

  static byte[] startOf(long keyspace) {
    return inKeyspace(keyspace, new byte[0]);
  }
}
