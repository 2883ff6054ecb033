package dev.lockstep.lab.chaos;

import dev.lockstep.lab.host.Equipment;
import dev.lockstep.lab.system.Cluster;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** The endless schedule of a seed. */
final class Episodes {
  /**
   * Faults that overlap, and are then healed together.
   *
   * @param gap how long each lasts before the next joins it, or all end
   * @param awaitsRecovery if not, the next episode hits nodes that are still starting
   */
  record Episode(List<Fault> faults, Duration gap, boolean awaitsRecovery, Duration calm) {}

  private final SplittableRandom random;
  private final List<Fault.Kind> kinds;
  private final Deque<Fault.Kind> deck = new ArrayDeque<>();

  Episodes(long seed, Set<Equipment> equipment) {
    random = new SplittableRandom(seed);
    kinds = Stream.of(Fault.Kind.values()).filter(k -> equipment.containsAll(k.needs())).toList();
  }

  Episode next() {
    int most = 1 + random.nextInt(3);
    var faults = new ArrayList<>(List.of(nextFault()));
    // One that costs a copy needs a whole cluster to begin with, so it opens the next episode.
    while (faults.size() < most && !upcoming().costsACopy()) {
      faults.add(nextFault());
    }
    return new Episode(
        faults,
        // Some are over before anyone notices, and some outlast a client's patience.
        Duration.ofMillis(random.nextLong(200, 7000 / faults.size())),
        random.nextInt(4) > 0,
        Duration.ofMillis(random.nextLong(500, 2500)));
  }

  /** Kinds are dealt from a shuffled deck, so that a short run meets each. */
  private Fault.Kind upcoming() {
    if (deck.isEmpty()) {
      var shuffled = new ArrayList<>(kinds);
      Collections.shuffle(shuffled, new Random(random.nextLong()));
      deck.addAll(shuffled);
    }
    return deck.element();
  }

  private Fault nextFault() {
    Fault.Kind kind = upcoming();
    deck.remove();
    return new Fault(
        kind,
        Optional.of(pick(Topics.PARTITIONS)).filter(any -> random.nextBoolean()),
        pick(Cluster.NODES),
        random.nextLong());
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
