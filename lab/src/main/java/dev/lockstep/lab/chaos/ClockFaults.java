package dev.lockstep.lab.chaos;

import com.google.common.collect.ImmutableList;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.history.HistoryEvent.WrongClocks;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Testbed;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SplittableRandom;
import java.util.StringJoiner;

/** Sets the nodes' clocks wrong. */
final class ClockFaults {
  private static final ImmutableList<Duration> ERRORS =
      ImmutableList.of(
          Duration.ofDays(-400),
          Duration.ofMinutes(-1),
          Duration.ofSeconds(-8),
          Duration.ofSeconds(8),
          Duration.ofMinutes(1),
          Duration.ofDays(400));

  /** A majority that is days ahead would rightly expire producers and transactional ids too. */
  private static final ImmutableList<Duration> ERRORS_OF_SEVERAL =
      ERRORS.subList(0, ERRORS.size() - 1);

  /** For a node to read its new offset, and for its peers to hear of it. */
  private static final Duration PROPAGATION_DELAY = Duration.ofSeconds(4);

  private final Testbed testbed;
  private final Recorder recorder;

  /** It stays wrong through healing, and with its node: two in quick turn could act as two. */
  private Optional<String> persistent = Optional.empty();

  private OptionalLong severalSince = OptionalLong.empty();

  ClockFaults(Testbed testbed, Recorder recorder) {
    this.testbed = testbed;
    this.recorder = recorder;
  }

  String skewOne(String target, SplittableRandom random) {
    persistent = persistent.or(() -> Optional.of(target));
    return skew(persistent.orElseThrow(), ERRORS, random);
  }

  /** Two or all three. */
  String skewSeveral(String target, SplittableRandom random) {
    severalSince = OptionalLong.of(severalSince.orElse(recorder.now()));
    boolean sparesOne = random.nextBoolean();
    var skewed = new StringJoiner(", ");
    for (String node : Cluster.NODES) {
      if (!(sparesOne && node.equals(target))) {
        skewed.add(skew(node, ERRORS_OF_SEVERAL, random));
      }
    }
    return skewed.toString();
  }

  private String skew(String node, List<Duration> errors, SplittableRandom random) {
    Duration error = errors.get(random.nextInt(errors.size()));
    testbed.skewClock(node, error);
    return String.format(Locale.ROOT, "%s by %+d s", node, error.toSeconds());
  }

  /** Leaves one wrong clock at most, which a cluster must live with. */
  void heal() {
    if (severalSince.isPresent()) {
      Cluster.NODES.stream()
          .filter(node -> !persistent.equals(Optional.of(node)))
          .forEach(node -> testbed.skewClock(node, Duration.ZERO));
      recorder.add(
          new WrongClocks(severalSince.getAsLong(), recorder.now() + PROPAGATION_DELAY.toMillis()));
      severalSince = OptionalLong.empty();
    }
  }
}
