package dev.lockstep.lab.chaos;

import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.host.Capability;
import dev.lockstep.lab.workload.WorkloadTopics;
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
final class FaultGenerator {
  /**
   * Faults that overlap, and are then healed together.
   *
   * @param gap how long each lasts before the next joins it, or all end
   * @param awaitsRecovery if not, the next episode hits nodes that are still starting
   */
  record Episode(
      List<ChaosFault> faults, Duration gap, boolean awaitsRecovery, Duration quietTime) {}

  private final SplittableRandom random;
  private final List<ChaosFault.FaultType> kinds;
  private final Deque<ChaosFault.FaultType> shuffledTypes = new ArrayDeque<>();

  FaultGenerator(long seed, Set<Capability> capabilities) {
    random = new SplittableRandom(seed);
    kinds =
        Stream.of(ChaosFault.FaultType.values())
            .filter(k -> capabilities.containsAll(k.needs()))
            .toList();
  }

  Episode next() {
    int most = 1 + random.nextInt(3);
    var faults = new ArrayList<>(List.of(nextFault()));
    // One that loses a copy needs a healthy cluster to begin with, so it opens the next episode.
    while (faults.size() < most && !upcoming().losesACopy()) {
      faults.add(nextFault());
    }
    return new Episode(
        faults,
        // Some are over before anyone notices, and some outlast a client's timeout.
        Duration.ofMillis(random.nextLong(200, 7000 / faults.size())),
        random.nextInt(4) > 0,
        Duration.ofMillis(random.nextLong(500, 2500)));
  }

  /** Types are taken from a shuffled list, so that a short run meets each. */
  private ChaosFault.FaultType upcoming() {
    if (shuffledTypes.isEmpty()) {
      var shuffled = new ArrayList<>(kinds);
      Collections.shuffle(shuffled, new Random(random.nextLong()));
      shuffledTypes.addAll(shuffled);
    }
    return shuffledTypes.element();
  }

  private ChaosFault nextFault() {
    ChaosFault.FaultType kind = upcoming();
    shuffledTypes.remove();
    return new ChaosFault(
        kind,
        Optional.of(pick(WorkloadTopics.PARTITIONS)).filter(any -> random.nextBoolean()),
        pick(Cluster.NODES),
        random.nextLong());
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
