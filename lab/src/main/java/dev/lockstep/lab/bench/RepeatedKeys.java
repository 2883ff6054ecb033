package dev.lockstep.lab.bench;

import java.util.BitSet;
import java.util.SplittableRandom;

/** Gives each of so many records one of fewer keys: first every key once, and then at random. */
record RepeatedKeys(int records, int keys) {
  int keyOf(int sequence) {
    return sequence < keys ? sequence : new SplittableRandom(sequence).nextInt(keys);
  }

  /** The sequence numbers of the records that are not their key's last. */
  BitSet superseded() {
    var superseded = new BitSet(records);
    var seen = new BitSet(keys);
    for (int sequence = records - 1; sequence >= 0; sequence--) {
      int key = keyOf(sequence);
      superseded.set(sequence, seen.get(key));
      seen.set(key);
    }
    return superseded;
  }
}
