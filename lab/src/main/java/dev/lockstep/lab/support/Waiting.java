package dev.lockstep.lab.support;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionTimeoutException;

/** Waits for conditions, never for ever. */
public final class Waiting {
  public static final Duration TIMEOUT = Duration.ofMinutes(3);

  private static final Duration POLL = Duration.ofMillis(50);

  private Waiting() {}

  /** A cluster that is starting throws many exceptions, so only a {@link LabException} ends it. */
  public static void until(String what, Callable<Boolean> condition) {
    until(what, TIMEOUT, condition);
  }

  public static void until(String what, Duration timeout, Callable<Boolean> condition) {
    Optional<String> lastError = poll(timeout, POLL, Waiting::isTransient, condition);
    if (lastError.isPresent()) {
      throw new LabException(timedOut(what, timeout) + lastError.get());
    }
  }

  /** For a condition that need not come true. */
  public static boolean within(Duration timeout, Callable<Boolean> condition) {
    return poll(timeout, POLL, Waiting::isTransient, condition).isEmpty();
  }

  public static String timedOut(String what, Duration timeout) {
    return "Timed out after " + timeout.toSeconds() + " s waiting for " + what + ".";
  }

  /**
   * Returns nothing if the condition came true, and otherwise a sentence on the last error, if any.
   * It asks at once and on the caller's thread, since waits are timed and clients have one thread.
   */
  public static Optional<String> poll(
      Duration timeout,
      Duration interval,
      Predicate<Throwable> ignored,
      Callable<Boolean> condition) {
    // To Awaitility, an attempt that succeeds after the deadline has failed.
    var succeeded = new AtomicBoolean();
    try {
      Awaitility.await()
          .pollInSameThread()
          .dontCatchUncaughtExceptions()
          .pollDelay(Duration.ZERO)
          .pollInterval(interval)
          .atMost(timeout)
          .ignoreExceptionsMatching(ignored)
          .until(() -> condition.call() && !succeeded.getAndSet(true));
      return Optional.empty();
    } catch (ConditionTimeoutException e) {
      String lastError =
          e.getCause() == null ? "" : " The last error was: " + e.getCause().getMessage();
      return succeeded.get() ? Optional.empty() : Optional.of(lastError);
    }
  }

  private static boolean isTransient(Throwable failure) {
    return failure instanceof Exception && !(failure instanceof LabException);
  }
}
