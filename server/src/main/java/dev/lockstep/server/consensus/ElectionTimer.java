package dev.lockstep.server.consensus;

import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** When a replica without a leader should stand for election. Times are {@code nanoTime}s. */
final class ElectionTimer {
  private final ReplicaContext host;
  private final GroupSpec spec;
  private final long timeoutNanos;

  private boolean everLed;
  private boolean leaderless;
  private long leaderlessSince;
  private long notBefore = System.nanoTime();
  private boolean outOfTurn;
  private boolean yielded;
  private long yieldedAt;

  ElectionTimer(ReplicaContext host, GroupSpec spec) {
    this.host = host;
    this.spec = spec;
    timeoutNanos = host.tuning().failureTimeout().toNanos();
  }

  /** The time is from before the leader was looked for. */
  synchronized void leaderIsKnown(long now) {
    yielded &= yieldedAt - now >= 0;
    everLed = true;
    notBefore = now;
    suspend();
  }

  /** An election cannot be won now. Turns are counted afresh once it can. */
  synchronized void suspend() {
    leaderless = false;
    outOfTurn = false;
  }

  /** Another replica is about to lead; give its claim time to arrive. */
  synchronized void yieldToAnother() {
    yielded = true;
    yieldedAt = System.nanoTime();
    outOfTurn = false;
  }

  synchronized boolean isYielding(long now) {
    return yielded && now - yieldedAt < timeoutNanos;
  }

  /** A replica whose turn came first cannot win, for its log is behind this one's. */
  synchronized void standOutOfTurn() {
    outOfTurn = true;
  }

  synchronized boolean isDue(long now) {
    if (!leaderless) {
      leaderless = true;
      leaderlessSince = now;
    }
    return !isYielding(now)
        && now - notBefore >= 0
        && (outOfTurn || now - leaderlessSince >= waitForTurn());
  }

  synchronized void stood(long now) {
    notBefore = now + ThreadLocalRandom.current().nextLong(timeoutNanos / 10, timeoutNanos / 3);
  }

  /**
   * Replicas take turns in the order of placement, which spreads leaders and avoids split votes.
   */
  private long waitForTurn() {
    List<String> placement = spec.placement();
    long wait = 0;
    for (String earlier : placement.subList(0, Math.max(0, placement.indexOf(host.self())))) {
      boolean up = host.transport().isUp(earlier);
      if (everLed) {
        wait += up ? timeoutNanos / 2 : 0;
      } else {
        // It may be starting, or still opening its groups.
        wait += up ? 5 * timeoutNanos : timeoutNanos;
      }
    }
    return wait;
  }
}
