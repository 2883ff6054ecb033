package dev.lockstep.lab.host;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.concurrent.Callable;

/** Waits for conditions, never for ever. */
public final class Waiting {
  public static final Duration PATIENCE = Duration.ofMinutes(3);
  private static final Duration POLL = Duration.ofMillis(50);

  private Waiting() {}

  /** An exception counts as "not yet": a cluster that is starting throws many. */
  public static void until(String what, Callable<Boolean> condition) {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    String last = "";
    while (System.nanoTime() - deadline < 0) {
      try {
        if (condition.call()) {
          return;
        }
      } catch (LabException e) {
        throw e;
      } catch (Exception e) {
        last = " The last error was: " + e.getMessage();
      }
      Uninterruptibles.sleepUninterruptibly(POLL);
    }
    throw new LabException(
        "Waited " + PATIENCE.toSeconds() + " s in vain for " + what + "." + last);
  }
}
