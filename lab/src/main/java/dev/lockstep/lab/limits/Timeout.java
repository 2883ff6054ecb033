package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** A timeout that runs on a node, as its caller sees it. */
final class Timeout {
  /** How late it may end: a node looks only now and then, and an election's time may not count. */
  static final Duration SLACK = Duration.ofSeconds(30);

  private static final Duration POLL = Duration.ofSeconds(2);

  private final String what;
  private final Duration length;
  private final Stopwatch sinceStart = Stopwatch.createUnstarted();

  Timeout(String what, Duration length) {
    this.what = what;
    this.length = length;
  }

  /** Call before the request that starts or renews it. */
  void start() {
    sinceStart.reset().start();
  }

  /** Waits until it has all but run out, and fails if it has. */
  void expectRunningUntilNearEnd(BooleanSupplier hasEnded) {
    while (sinceStart.elapsed().compareTo(length.minus(SLACK)) < 0) {
      Checks.expect(!hasEnded.getAsBoolean(), what + " to last longer than " + sinceStart);
      Uninterruptibles.sleepUninterruptibly(POLL);
    }
  }

  void expectEnd(BooleanSupplier hasEnded) {
    expectEnd(hasEnded, sinceStart::elapsed);
  }

  /** For one that a node may start afresh, at most so long ago. */
  void expectEnd(BooleanSupplier hasEnded, Supplier<Duration> sinceLastStart) {
    Checks.expect(!hasEnded.getAsBoolean(), what + " to be running still, after " + sinceStart);
    while (!hasEnded.getAsBoolean()) {
      Checks.expect(
          sinceLastStart.get().compareTo(length.plus(SLACK)) < 0,
          what + " to have ended after " + sinceStart);
      Uninterruptibles.sleepUninterruptibly(POLL);
    }
    Checks.expect(
        sinceStart.elapsed().compareTo(length) >= 0, what + " to last longer than " + sinceStart);
  }
}
