package dev.lockstep.server.runtime.concurrent;

import com.google.common.base.Ticker;
import java.time.Duration;

/**
 * Makes reads of backlogs give way to the node's writers. Such reads share a rate, which falls when
 * writes get slower than they are without those reads, and rises while they do not. So it does not
 * matter whether the cores, the disk or the network are short, and a node with room for both slows
 * nobody for long.
 */
public final class BacklogPacer {
  public static final Duration MAX_PAUSE = Duration.ofMillis(500);

  private static final long PERIOD_NANOS = Duration.ofMillis(100).toNanos();

  /** Reads are not paced once the last write is this old. */
  private static final long IDLE_NANOS = Duration.ofMillis(500).toNanos();

  /** How much unused time may be made up for, such as a reader's round trip. */
  private static final long CREDIT_NANOS = Duration.ofMillis(100).toNanos();

  /** The rate is steady when this share of writes is slow. Without reads, at most 5% are. */
  private static final double TOLERATED_SHARE = 0.06;

  /** By how much the rate rises in a period with no slow write. */
  private static final double GROWTH = 1.1;

  private static final double MAX_FALL = 0.5;

  /** The writers may have changed, so long reads now and then slow down for a new measurement. */
  private static final long RELEARN_AFTER_NANOS = Duration.ofSeconds(30).toNanos();

  private static final long RELEARN_FOR_NANOS = Duration.ofSeconds(1).toNanos();

  private final long minBytesPerSecond;
  private final Ticker ticker;
  private final WriteLatency latency = new WriteLatency();
  private volatile long wroteNanos;
  private double bytesPerSecond;
  private long periodBeganNanos;
  private long periodBytes;
  private boolean wasUndisturbed = true;
  private long learnedNanos;
  private long relearnUntilNanos;

  /** When all that has been read will have had its time. */
  private long paidNanos;

  public BacklogPacer(long minBytesPerSecond, Ticker ticker) {
    this.minBytesPerSecond = minBytesPerSecond;
    this.ticker = ticker;
    bytesPerSecond = (double) minBytesPerSecond;
    long now = ticker.read();
    wroteNanos = now - IDLE_NANOS;
    periodBeganNanos = now;
    learnedNanos = now;
    relearnUntilNanos = now;
    paidNanos = now;
  }

  public long minBytesPerSecond() {
    return minBytesPerSecond;
  }

  public Ticker ticker() {
    return ticker;
  }

  /** Notes how long an acknowledged write took. It takes no lock. */
  public void wrote(long tookNanos) {
    latency.record(tookNanos);
    wroteNanos = ticker.read();
  }

  /** Counts bytes that were read, and returns for how many nanoseconds their reader should wait. */
  public synchronized long charge(long bytes) {
    sample();
    periodBytes += bytes;
    long now = ticker.read();
    if (now - wroteNanos >= IDLE_NANOS) {
      return 0;
    }
    long owedNanos = Math.max(paidNanos - now, -CREDIT_NANOS) + (long) (bytes * 1e9 / rate());
    paidNanos = now + Math.min(owedNanos, MAX_PAUSE.toNanos());
    return Math.max(0, paidNanos - now);
  }

  /** Call it a few times a second, so that it learns what is usual while nothing is read. */
  public synchronized void sample() {
    long now = ticker.read();
    long elapsedNanos = now - periodBeganNanos;
    if (elapsedNanos < PERIOD_NANOS) {
      return;
    }
    latency.endPeriod();
    boolean undisturbed = periodBytes == 0 || rate() <= (double) minBytesPerSecond;
    if (!isRelearning()) {
      bytesPerSecond = Math.max((double) minBytesPerSecond, bytesPerSecond * change(elapsedNanos));
    }
    // Writes that were held up before may end in this period.
    if (undisturbed && wasUndisturbed) {
      latency.learn(now - learnedNanos);
      learnedNanos = now;
    } else if (now - learnedNanos >= RELEARN_AFTER_NANOS) {
      relearnUntilNanos = now + RELEARN_FOR_NANOS;
    }
    wasUndisturbed = undisturbed;
    periodBeganNanos = now;
    periodBytes = 0;
  }

  private double change(long elapsedNanos) {
    double steps = 1 - latency.slowShare() / TOLERATED_SHARE;
    // A rate that is not used has not been shown to be harmless.
    if (periodBytes * 1e9 / elapsedNanos < bytesPerSecond / 2) {
      steps = Math.min(steps, -1);
    }
    return Math.max(MAX_FALL, Math.pow(GROWTH, steps * elapsedNanos / PERIOD_NANOS));
  }

  private double rate() {
    return isRelearning() ? (double) minBytesPerSecond : bytesPerSecond;
  }

  private boolean isRelearning() {
    return periodBeganNanos - relearnUntilNanos < 0;
  }
}
