package dev.lockstep.lab.host;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;

/** Waits for conditions, never for ever. */
public final class Waiting {
  public static final Duration PATIENCE = Duration.ofMinutes(3);
  private static final Duration POLL = Duration.ofMillis(50);

  private Waiting() {}

  /** An exception counts as "not yet": a cluster that is starting throws many. */
  public static void until(String what, Callable<Boolean> condition) {
    until(what, PATIENCE, condition);
  }

  public static void until(String what, Duration patience, Callable<Boolean> condition) {
    Optional<String> failure = attempt(patience, condition);
    if (failure.isPresent()) {
      throw new LabException(
          "Waited " + patience.toSeconds() + " s in vain for " + what + "." + failure.get());
    }
  }

  /** For a condition that need not come true. */
  public static boolean within(Duration patience, Callable<Boolean> condition) {
    return attempt(patience, condition).isEmpty();
  }

  private static Optional<String> attempt(Duration patience, Callable<Boolean> condition) {
    long deadline = System.nanoTime() + patience.toNanos();
    String last = "";
    while (System.nanoTime() - deadline < 0) {
      try {
        if (condition.call()) {
          return Optional.empty();
        }
      } catch (LabException e) {
        throw e;
      } catch (Exception e) {
        last = " The last error was: " + e.getMessage();
      }
      Uninterruptibles.sleepUninterruptibly(POLL);
    }
    return Optional.of(last);
  }
}
