package dev.lockstep.lab.explore.workload;

import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.DoubleSummaryStatistics;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;

/**
 * Waits for a cluster, and distinguishes one that is stuck from one that is starved of CPU. A wait
 * that runs long keeps new schedules from starting, and then goes on while it measures how much of
 * a core there is to be had.
 *
 * @param abandoned once it is true, every wait ends with a {@link CancellationException}
 */
public record ClusterWaiter(ClusterWaiter.Limits limits, BooleanSupplier abandoned) {
  private static final Duration POLL = Duration.ofMillis(100);

  /** On average. Below about a tenth, pings come so late that nodes take each other for dead. */
  private static final double LEAST_SHARE = 0.4;

  /**
   * What the waits of all schedules share.
   *
   * @param usual how long a wait may take before it runs long
   * @param extra how much longer it then takes
   * @param slowWaits counts the waits that do
   * @param cpuShare measures as {@link CpuShare#measureShare} does
   */
  public record Limits(
      Duration usual, Duration extra, AtomicInteger slowWaits, DoubleSupplier cpuShare) {
    /** The extra time outlasts the longest pause between a node's own retries, which is 30 s. */
    public static Limits standard() {
      return new Limits(
          Duration.ofSeconds(25),
          Duration.ofSeconds(45),
          new AtomicInteger(),
          CpuShare::measureShare);
    }
  }

  /**
   * A call that fails counts as "not yet".
   *
   * @throws NoProgressException if it does not come true
   * @throws LabException instead, if the machine was too busy for that to mean anything
   */
  public void until(String what, BooleanSupplier condition) {
    if (within(limits.usual(), condition)) {
      return;
    }
    var shares = new DoubleSummaryStatistics();
    Optional<String> lastError;
    limits.slowWaits().incrementAndGet();
    try {
      lastError =
          poll(
              limits.extra(),
              () -> {
                shares.accept(limits.cpuShare().getAsDouble());
                return condition.getAsBoolean();
              });
    } finally {
      limits.slowWaits().decrementAndGet();
    }
    if (lastError.isEmpty()) {
      return;
    }
    String report = Waiting.timedOut(what, limits.usual().plus(limits.extra())) + lastError.get();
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
    return poll(time, condition).isEmpty();
  }

  private Optional<String> poll(Duration time, BooleanSupplier condition) {
    return Waiting.poll(
        time,
        POLL,
        StatusRuntimeException.class::isInstance,
        () -> {
          if (abandoned.getAsBoolean()) {
            throw new CancellationException();
          }
          return condition.getAsBoolean();
        });
  }
}
