package dev.lockstep.statemachine.compaction;

import static java.util.Comparator.comparing;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SortedKeysTest {
  /** So few that keys repeat, begin with each other, and end in what looks like padding. */
  private static final byte[] BYTES = {0, 0, 0, 1, -1};

  @Test
  void keysComeInUnsignedOrderAndEqualOnesAsTheyWereAdded() {
    long seed = Long.getLong("seed", System.nanoTime());
    var random = new Random(seed);
    var sorted = new SortedKeys();
    var keys = new ArrayList<byte[]>();
    for (int i = 0; i < 5000; i++) {
      var key = new byte[random.nextInt(15)];
      for (int place = 0; place < key.length; place++) {
        key[place] = BYTES[random.nextInt(BYTES.length)];
      }
      keys.add(key);
      sorted.add(key);
    }

    int[] expected =
        IntStream.range(0, keys.size())
            .boxed()
            .sorted(comparing(keys::get, Arrays::compareUnsigned))
            .mapToInt(Integer::intValue)
            .toArray();
    assertThat(sorted.order(0, keys.size())).as("seed %s", seed).isEqualTo(expected);
  }
}
