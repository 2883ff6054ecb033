package dev.lockstep.server.security;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Ticker;
import com.google.common.collect.Comparators;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.DoubleConsumer;
import java.util.function.LongSupplier;

/**
 * Keeps one caller's writes or reads to a number of bytes a second. Bytes pass first and are paid
 * for by waiting afterwards, so a batch of any size gets through. Idle time earns a second's worth.
 */
public final class ByteRate {
  public static final ByteRate UNLIMITED =
      new ByteRate(() -> 0, seconds -> {}, Ticker.systemTicker());

  /** How soon those that wait notice a change of the limit. */
  private static final Duration MAX_STEP = Duration.ofMillis(500);

  private static final CompletableFuture<Boolean> PAID = completedFuture(true);

  private final LongSupplier limit;
  private final DoubleConsumer onExcess;
  private final Ticker ticker;

  /** Both count from the start. Paid bytes beyond the charged ones are credit. */
  private long chargedBytes;

  private double paidBytes;
  private long paidAtNanos;
  private boolean kept;
  private boolean turnLeft;

  /**
   * @param limit in bytes a second, or 0 for none
   * @param onExcess given the seconds by which a charge has put the caller further over its limit
   */
  ByteRate(LongSupplier limit, DoubleConsumer onExcess, Ticker ticker) {
    this.limit = limit;
    this.onExcess = onExcess;
    this.ticker = ticker;
    paidAtNanos = ticker.read() - Duration.ofSeconds(1).toNanos();
  }

  /** The size for one piece, so that the wait behind it is about a second at most. */
  public int cap(int bytes) {
    long perSecond = limit.getAsLong();
    return perSecond == 0 ? bytes : (int) Math.min(bytes, perSecond);
  }

  public boolean isLimited() {
    return limit.getAsLong() > 0;
  }

  public void charge(long bytes) {
    long perSecond = limit.getAsLong();
    double excessBytes = perSecond == 0 ? 0 : Math.min((double) bytes, add(bytes, perSecond));
    if (excessBytes > 0) {
      onExcess.accept(excessBytes / perSecond);
    }
  }

  /** Returns how many bytes are then unpaid. */
  private synchronized double add(long bytes, long perSecond) {
    pay(perSecond);
    chargedBytes += bytes;
    if (chargedBytes > paidBytes && !kept) {
      keepWhileUnpaid();
    }
    return chargedBytes - paidBytes;
  }

  /** The timer keeps this from the garbage collector, so that connecting anew clears no debt. */
  private synchronized void keepWhileUnpaid() {
    kept = !delayUntil(chargedBytes).isZero();
    if (kept) {
      Futures.onDone(Scheduler.after(MAX_STEP), (due, failure) -> keepWhileUnpaid());
    }
  }

  private void pay(long perSecond) {
    long now = ticker.read();
    paidBytes =
        perSecond == 0
            ? chargedBytes
            : Math.min(
                (double) chargedBytes + perSecond,
                paidBytes + (now - paidAtNanos) / 1e9 * perSecond);
    paidAtNanos = now;
  }

  /** Until all that has been charged is paid for, in whole milliseconds. */
  public Duration delay() {
    return isLimited() ? delayUntil(chargedBytes()) : Duration.ZERO;
  }

  /**
   * Completes after the {@link #delay}. Later charges do not prolong it, so a caller's connections
   * take turns. Cancel it to stop its timer.
   */
  public CompletableFuture<Boolean> whenPaid() {
    if (!isLimited()) {
      return PAID;
    }
    var paid = new CompletableFuture<Boolean>();
    completeAt(chargedBytes(), paid);
    return paid;
  }

  /**
   * For a connection that has waited for its turn, and is closed before it can use it. Otherwise
   * the caller's other connections could keep its successors waiting for ever. At most one is kept.
   */
  public synchronized void leaveTurn() {
    turnLeft = true;
  }

  /** Whether a new connection may begin without waiting, since another has done so for it. */
  public synchronized boolean takeTurn() {
    boolean taken = turnLeft;
    turnLeft = false;
    return taken;
  }

  private void completeAt(long bytes, CompletableFuture<Boolean> paid) {
    Duration left = delayUntil(bytes);
    if (left.isZero()) {
      paid.complete(true);
    } else if (!paid.isDone()) {
      Futures.onDone(
          Scheduler.after(Comparators.min(left, MAX_STEP)),
          (due, failure) -> completeAt(bytes, paid));
    }
  }

  private synchronized long chargedBytes() {
    return chargedBytes;
  }

  private synchronized Duration delayUntil(long bytes) {
    long perSecond = limit.getAsLong();
    pay(perSecond);
    return bytes <= paidBytes
        ? Duration.ZERO
        : Duration.ofMillis((long) Math.ceil((bytes - paidBytes) * 1000 / perSecond));
  }
}
