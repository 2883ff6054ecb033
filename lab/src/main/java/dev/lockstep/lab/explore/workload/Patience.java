package dev.lockstep.lab.explore.workload;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.lab.host.LabException;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Waits for a cluster, and tells one that is stuck from one that is starved of the processor. A
 * wait that runs long keeps new schedules from starting, and then goes on while it watches whether
 * its own thread is woken on time.
 */
public final class Patience {
  private static final Duration POLL = Duration.ofMillis(100);

  /** Held up so long, a node's pings come too late, and the others take it for dead. */
  private static final Duration LATE = Duration.ofMillis(150);

  private static final int MAX_LATE_PERCENT = 10;

  /**
   * What the waits of all schedules share.
   *
   * @param usual how long a wait may take before it runs long
   * @param extra how much longer it then takes
   * @param runningLong counts the waits that do
   * @param sleep sleeps for about that long
   */
  public record Limits(
      Duration usual, Duration extra, AtomicInteger runningLong, Consumer<Duration> sleep) {
    /** Together well beyond the longest pause between a node's own retries, which is 30 s. */
    public static Limits standard() {
      return new Limits(
          Duration.ofSeconds(25),
          Duration.ofSeconds(45),
          new AtomicInteger(),
          Uninterruptibles::sleepUninterruptibly);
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
    if (new Wait(condition).succeedsWithin(limits.usual())) {
      return;
    }
    var wait = new Wait(condition);
    limits.runningLong().incrementAndGet();
    try {
      if (wait.succeedsWithin(limits.extra())) {
        return;
      }
    } finally {
      limits.runningLong().decrementAndGet();
    }
    String report =
        "Waited %s s in vain for %s.%s"
            .formatted(limits.usual().plus(limits.extra()).toSeconds(), what, wait.lastError);
    if (100 * wait.latePolls > MAX_LATE_PERCENT * wait.polls) {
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
    return new Wait(condition).succeedsWithin(time);
  }

  private final class Wait {
    private final BooleanSupplier condition;
    int polls;
    int latePolls;
    String lastError = "";

    Wait(BooleanSupplier condition) {
      this.condition = condition;
    }

    boolean succeedsWithin(Duration time) {
      Stopwatch waited = Stopwatch.createStarted();
      while (!holds()) {
        if (waited.elapsed().compareTo(time) > 0) {
          return false;
        }
        Stopwatch slept = Stopwatch.createStarted();
        limits.sleep().accept(POLL);
        polls++;
        latePolls += slept.elapsed().compareTo(POLL.plus(LATE)) > 0 ? 1 : 0;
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
