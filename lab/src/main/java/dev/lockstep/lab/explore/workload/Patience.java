package dev.lockstep.lab.explore.workload;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.lab.host.LabException;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.DoubleSummaryStatistics;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;

/**
 * Waits for a cluster, and tells one that is stuck from one that is starved of the processor. A
 * wait that runs long keeps new schedules from starting, and then goes on while it measures how
 * much of a core there is to be had.
 */
public final class Patience {
  private static final Duration POLL = Duration.ofMillis(100);

  /** On average. Below about a tenth, pings come so late that nodes take each other for dead. */
  private static final double LEAST_SHARE = 0.4;

  /**
   * What the waits of all schedules share.
   *
   * @param usual how long a wait may take before it runs long
   * @param extra how much longer it then takes
   * @param runningLong counts the waits that do
   * @param processorShare measures as {@link Processor#measureShare} does
   */
  public record Limits(
      Duration usual, Duration extra, AtomicInteger runningLong, DoubleSupplier processorShare) {
    /** The extra time outlasts the longest pause between a node's own retries, which is 30 s. */
    public static Limits standard() {
      return new Limits(
          Duration.ofSeconds(25),
          Duration.ofSeconds(45),
          new AtomicInteger(),
          Processor::measureShare);
    }
  }

  private final Limits limits;
  private final BooleanSupplier abandoned;

  /** Every wait ends with a {@link CancellationException} once the schedule is abandoned. */
  public Patience(Limits limits, BooleanSupplier abandoned) {
    this.limits = limits;
    this.abandoned = abandoned;
  }

  /**
   * A call that fails counts as "not yet".
   *
   * @throws NoProgressException if it does not come true
   * @throws LabException instead, if the machine was too busy for that to mean anything
   */
  public void until(String what, BooleanSupplier condition) {
    var wait = new Wait(condition);
    if (wait.succeedsWithin(limits.usual(), () -> {})) {
      return;
    }
    var shares = new DoubleSummaryStatistics();
    limits.runningLong().incrementAndGet();
    try {
      if (wait.succeedsWithin(
          limits.extra(), () -> shares.accept(limits.processorShare().getAsDouble()))) {
        return;
      }
    } finally {
      limits.runningLong().decrementAndGet();
    }
    String report =
        "Waited %s s in vain for %s.%s"
            .formatted(limits.usual().plus(limits.extra()).toSeconds(), what, wait.lastError);
    if (shares.getAverage() < LEAST_SHARE) {
      throw new LabException("The machine was too busy to tell. " + report);
    }
    throw new NoProgressException(report);
  }

  /** Repeats a call until it succeeds. */
  public <T> T forCall(String what, Supplier<T> call) {
    var answer = new CompletableFuture<T>();
    until(what, () -> answer.complete(call.get()));
    return answer.join();
  }

  /** For a condition that need not come true. */
  public boolean within(Duration time, BooleanSupplier condition) {
    return new Wait(condition).succeedsWithin(time, () -> {});
  }

  private final class Wait {
    private final BooleanSupplier condition;
    String lastError = "";

    Wait(BooleanSupplier condition) {
      this.condition = condition;
    }

    boolean succeedsWithin(Duration time, Runnable afterEachAttempt) {
      Stopwatch waited = Stopwatch.createStarted();
      while (!holds()) {
        afterEachAttempt.run();
        if (waited.elapsed().compareTo(time) > 0) {
          return false;
        }
        Uninterruptibles.sleepUninterruptibly(POLL);
      }
      return true;
    }

    private boolean holds() {
      if (abandoned.getAsBoolean()) {
        throw new CancellationException();
      }
      try {
        return condition.getAsBoolean();
      } catch (StatusRuntimeException e) {
        lastError = " The last error was: " + e.getMessage();
        return false;
      }
    }
  }
}
