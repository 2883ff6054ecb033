package dev.lockstep.server.runtime.concurrent;

import dev.lockstep.statemachine.store.AppendMeter;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/**
 * Makes the work of compaction give way to the node's writers. After each piece it pauses for a
 * multiple of the time that the piece took, so it slows down further on a busy machine.
 */
public final class Pacer {
  /** Appends are heavy from this rate on. */
  private static final long HEAVY_BYTES_PER_SECOND = 4 << 20;

  private static final long SAMPLE_NANOS = Duration.ofMillis(200).toNanos();

  /** So that work goes on soon after the writers have stopped. */
  private static final long MAX_PAUSE_NANOS = Duration.ofMillis(500).toNanos();

  private static final double USUAL_FACTOR = 1.5;

  /** Under heavy appends to compacted partitions, a round must still keep up with them. */
  private static final double HEAVY_ROUND_FACTOR = 1;

  /** Their keys cost less when they are indexed later and together. */
  private static final double HEAVY_INDEX_FACTOR = 50;

  private final AppendMeter appends;
  private long sampledNanos = System.nanoTime();
  private long sampledBytes;
  private long sampledCompactedBytes;
  private double bytesPerSecond;
  private double compactedBytesPerSecond;

  public Pacer(AppendMeter appends) {
    this.appends = appends;
  }

  public AppendMeter appends() {
    return appends;
  }

  /** For one thread to run after each piece of a round. The first piece begins now. */
  public Runnable roundPauses() {
    return new Pauses(HEAVY_ROUND_FACTOR);
  }

  /** The same for indexing that nothing waits for. */
  public Runnable indexPauses() {
    return new Pauses(HEAVY_INDEX_FACTOR);
  }

  /** Whether the node takes appends, but too few to need all of the disk's time. */
  public synchronized boolean hasLightWrites() {
    sample();
    return isWriting() && bytesPerSecond < HEAVY_BYTES_PER_SECOND;
  }

  private synchronized double factor(double ifHeavy) {
    sample();
    if (compactedBytesPerSecond >= HEAVY_BYTES_PER_SECOND) {
      return ifHeavy;
    }
    return isWriting() ? USUAL_FACTOR : 0;
  }

  private boolean isWriting() {
    return bytesPerSecond > 0 || appends.bytes() != sampledBytes;
  }

  /** Rates are taken between calls, so call it now and then if the others are rare. */
  public synchronized void sample() {
    long now = System.nanoTime();
    if (now - sampledNanos >= SAMPLE_NANOS) {
      double seconds = (now - sampledNanos) / 1e9;
      long bytes = appends.bytes();
      long compactedBytes = appends.compactedBytes();
      bytesPerSecond = (bytes - sampledBytes) / seconds;
      compactedBytesPerSecond = (compactedBytes - sampledCompactedBytes) / seconds;
      sampledNanos = now;
      sampledBytes = bytes;
      sampledCompactedBytes = compactedBytes;
    }
  }

  private final class Pauses implements Runnable {
    private final double ifHeavy;
    private long beganNanos = System.nanoTime();

    Pauses(double ifHeavy) {
      this.ifHeavy = ifHeavy;
    }

    @Override
    public void run() {
      long workedNanos = System.nanoTime() - beganNanos;
      LockSupport.parkNanos(Math.min(MAX_PAUSE_NANOS, (long) (workedNanos * factor(ifHeavy))));
      beganNanos = System.nanoTime();
    }
  }
}
