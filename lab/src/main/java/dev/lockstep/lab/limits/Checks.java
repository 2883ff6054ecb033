package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import dev.lockstep.lab.support.LabException;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.Supplier;

/** What the limits expect. Each failure is a {@link LabException}. */
final class Checks {
  /** A node's default {@code request-timeout}: a later refusal would pass for a failure. */
  private static final Duration REFUSAL_TIME = Duration.ofSeconds(10);

  private Checks() {}

  static void expect(boolean holds, String what) {
    if (!holds) {
      throw new LabException("Expected " + what + ".");
    }
  }

  static void expectCount(long actual, long expected, String what) {
    expect(actual == expected, "%s %s, but found %s".formatted(expected, what, actual));
  }

  /** The request must be answered soon, and the answer must have each of the parts. */
  static void expectRefusal(Supplier<String> request, Object... parts) {
    Stopwatch time = Stopwatch.createStarted();
    String answer = request.get();
    expect(
        Arrays.stream(parts).allMatch(part -> answer.contains(part.toString())),
        "a refusal with %s, but got %s".formatted(Arrays.toString(parts), answer));
    expect(time.elapsed().compareTo(REFUSAL_TIME) < 0, "a quick refusal, but it took " + time);
  }

  static void expectLasted(Stopwatch time, Duration least, Duration slack, String what) {
    Duration lasted = time.elapsed();
    expect(
        lasted.compareTo(least) >= 0 && lasted.compareTo(least.plus(slack)) < 0,
        "%s to last %s ms, and not %s".formatted(what, least.toMillis(), time));
  }

  /** Reports the figure too. */
  static void expectHeapBelow(int mebibytes, LimitCluster cluster, String node) {
    long live = cluster.testbed.process(node).liveHeapBytes() >> 20;
    cluster.progress.accept("%s has %s MiB on its heap".formatted(node, live));
    expect(live < mebibytes, "under %s MiB on the heap, but found %s".formatted(mebibytes, live));
  }
}
