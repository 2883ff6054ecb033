package dev.lockstep.lab.chaos;

import com.google.common.collect.ImmutableList;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.system.Cluster;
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
  private static final Duration SETTLING = Duration.ofSeconds(4);

  private final Rack rack;
  private final Recorder recorder;

  /** It stays wrong through healing, and with its node: two in quick turn could act as two. */
  private Optional<String> lasting = Optional.empty();

  private OptionalLong severalSince = OptionalLong.empty();

  ClockFaults(Rack rack, Recorder recorder) {
    this.rack = rack;
    this.recorder = recorder;
  }

  String skewOne(String victim, SplittableRandom dice) {
    lasting = lasting.or(() -> Optional.of(victim));
    return skew(lasting.orElseThrow(), ERRORS, dice);
  }

  /** Two or all three. */
  String skewSeveral(String victim, SplittableRandom dice) {
    severalSince = OptionalLong.of(severalSince.orElse(recorder.now()));
    boolean sparesOne = dice.nextBoolean();
    var skewed = new StringJoiner(", ");
    for (String node : Cluster.NODES) {
      if (!(sparesOne && node.equals(victim))) {
        skewed.add(skew(node, ERRORS_OF_SEVERAL, dice));
      }
    }
    return skewed.toString();
  }

  private String skew(String node, List<Duration> errors, SplittableRandom dice) {
    Duration error = errors.get(dice.nextInt(errors.size()));
    rack.skewClock(node, error);
    return String.format(Locale.ROOT, "%s by %+d s", node, error.toSeconds());
  }

  /** Leaves one wrong clock at most, which a cluster must live with. */
  void heal() {
    if (severalSince.isPresent()) {
      Cluster.NODES.stream()
          .filter(node -> !lasting.equals(Optional.of(node)))
          .forEach(node -> rack.skewClock(node, Duration.ZERO));
      recorder.add(
          new History.WrongClocks(severalSince.getAsLong(), recorder.now() + SETTLING.toMillis()));
      severalSince = OptionalLong.empty();
    }
  }
}
