package dev.lockstep.statemachine.compaction;

import com.google.common.hash.Hashing;
import com.google.common.primitives.Longs;

/** A hash table from many short keys to numbers, in a few arrays and with no object for a key. */
final class KeyTable {
  /** About what a key takes on the heap. */
  static final int BYTES_PER_KEY = 64;

  /** The value of a key that has just been added. */
  static final long NONE = -1;

  /** It differs between processes, so nobody can choose keys that collide. No result shows it. */
  private static final long SEED = Hashing.goodFastHash(Long.SIZE).hashInt(0).asLong();

  private static final long MULTIPLIER = 0x9e3779b97f4a7c15L;

  private final SortedKeys keys = new SortedKeys();
  private long[] values = new long[0];

  /** Open addressing. A slot has a key's hash above its index plus one, or is 0. */
  private long[] slots = new long[16];

  int size() {
    return keys.size();
  }

  /** Adds the key if it is new. Indexes count from 0, in the order of adding. */
  int indexOf(byte[] key) {
    int hash = hash(key);
    int mask = slots.length - 1;
    int place = hash & mask;
    for (; slots[place] != 0; place = (place + 1) & mask) {
      int index = (int) slots[place] - 1;
      if (hashIn(slots[place]) == hash && keys.isAt(index, key)) {
        return index;
      }
    }
    int index = keys.add(key);
    values = Longs.ensureCapacity(values, index + 1, index / 2);
    values[index] = NONE;
    slots[place] = (long) hash << Integer.SIZE | (index + 1);
    if (size() > slots.length / 4 * 3) {
      grow();
    }
    return index;
  }

  byte[] key(int index) {
    return keys.get(index);
  }

  long value(int index) {
    return values[index];
  }

  void setValue(int index, long value) {
    values[index] = value;
  }

  /** See {@link SortedKeys#order}. */
  int[] order(int from, int to) {
    return keys.order(from, to);
  }

  private void grow() {
    long[] old = slots;
    slots = new long[2 * old.length];
    int mask = slots.length - 1;
    for (long slot : old) {
      if (slot != 0) {
        int place = hashIn(slot) & mask;
        while (slots[place] != 0) {
          place = (place + 1) & mask;
        }
        slots[place] = slot;
      }
    }
  }

  private static int hashIn(long slot) {
    return (int) (slot >>> Integer.SIZE);
  }

  /** Guava's functions have collisions that hold for every seed, or allocate for each key. */
  private static int hash(byte[] key) {
    long hash = SEED;
    for (byte next : key) {
      hash = (hash ^ (next & 0xff)) * MULTIPLIER;
      hash ^= hash >>> Integer.SIZE;
    }
    return (int) hash;
  }
}
