package dev.lockstep.statemachine.compaction;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import java.util.Arrays;

/**
 * Sorts many short keys. They share one array and are compared as numbers, a few bytes at a time:
 * an object for each would cost a cache miss in every comparison.
 */
final class SortedKeys {
  private static final int DIGIT_BYTES = 4;

  /** A sorted number has a digit of the key, then how much of the key is left, then its index. */
  private static final int LENGTH_BITS = 3;

  private static final int INDEX_BITS = 28;
  private static final long INDEX_MASK = (1L << INDEX_BITS) - 1;

  private byte[] bytes = new byte[0];
  private int[] starts = new int[1];
  private int count;

  /** Returns the key's index, which counts from 0. */
  int add(byte[] key) {
    int start = starts[count];
    bytes = Bytes.ensureCapacity(bytes, start + key.length, start / 2);
    starts = Ints.ensureCapacity(starts, count + 2, count / 2);
    System.arraycopy(key, 0, bytes, start, key.length);
    starts[count + 1] = start + key.length;
    return count++;
  }

  byte[] get(int index) {
    return Arrays.copyOfRange(bytes, starts[index], starts[index + 1]);
  }

  int size() {
    return count;
  }

  boolean isAt(int index, byte[] key) {
    return Arrays.equals(bytes, starts[index], starts[index + 1], key, 0, key.length);
  }

  /**
   * The indexes from one up to another, in the unsigned order of their keys. Equal keys stay in the
   * order of adding.
   */
  int[] order(int from, int to) {
    var numbers = new long[to - from];
    Arrays.setAll(numbers, place -> from + place);
    sort(numbers, 0, numbers.length, 0);
    var order = new int[numbers.length];
    Arrays.setAll(order, place -> indexIn(numbers[place]));
    return order;
  }

  /** The keys between the two places agree in their first {@code depth} bytes. */
  private void sort(long[] numbers, int from, int to, int depth) {
    for (int place = from; place < to; place++) {
      numbers[place] = numberOf(indexIn(numbers[place]), depth);
    }
    Arrays.sort(numbers, from, to);
    int first = from;
    while (first < to) {
      int end = first + 1;
      while (end < to && numbers[end] >>> INDEX_BITS == numbers[first] >>> INDEX_BITS) {
        end++;
      }
      if (end - first > 1 && length(indexIn(numbers[first])) > depth + DIGIT_BYTES) {
        sort(numbers, first, end, depth + DIGIT_BYTES);
      }
      first = end;
    }
  }

  private long numberOf(int index, int depth) {
    int left = length(index) - depth;
    long digit = 0;
    for (int i = 0; i < DIGIT_BYTES; i++) {
      digit = digit << Byte.SIZE | (i < left ? bytes[starts[index] + depth + i] & 0xff : 0);
    }
    return (digit << LENGTH_BITS | Math.min(left, DIGIT_BYTES + 1)) << INDEX_BITS | index;
  }

  private int length(int index) {
    return starts[index + 1] - starts[index];
  }

  private static int indexIn(long number) {
    return (int) (number & INDEX_MASK);
  }
}
