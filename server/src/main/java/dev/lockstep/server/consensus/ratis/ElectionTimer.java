package dev.lockstep.server.consensus.ratis;

import dev.lockstep.server.consensus.GroupSpec;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** When a replica without a leader should campaign. Times are {@code nanoTime}s. */
final class ElectionTimer {
  private final ReplicaContext context;
  private final GroupSpec spec;
  private final long timeoutNanos;

  private boolean everLed;
  private boolean leaderless;
  private long leaderlessSince;
  private long notBefore = System.nanoTime();
  private boolean early;
  private boolean yielded;
  private long yieldedAt;

  ElectionTimer(ReplicaContext context, GroupSpec spec) {
    this.context = context;
    this.spec = spec;
    timeoutNanos = context.tuning().failureTimeout().toNanos();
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
    early = false;
  }

  /** Another replica is about to lead; give its claim time to arrive. */
  synchronized void yieldToAnother() {
    yielded = true;
    yieldedAt = System.nanoTime();
    early = false;
  }

  synchronized boolean isYielding(long now) {
    return yielded && now - yieldedAt < timeoutNanos;
  }

  /** A replica whose turn came first cannot win, for its log is behind this one's. */
  synchronized void campaignEarly() {
    early = true;
  }

  synchronized boolean isDue(long now) {
    if (!leaderless) {
      leaderless = true;
      leaderlessSince = now;
    }
    return !isYielding(now)
        && now - notBefore >= 0
        && (early || now - leaderlessSince >= waitForTurn());
  }

  synchronized void campaigned(long now) {
    notBefore = now + ThreadLocalRandom.current().nextLong(timeoutNanos / 10, timeoutNanos / 3);
  }

  /**
   * Replicas take turns in the order of placement, which spreads leaders and avoids split votes.
   */
  private long waitForTurn() {
    List<String> placement = spec.placement();
    long wait = 0;
    for (String earlier : placement.subList(0, Math.max(0, placement.indexOf(context.self())))) {
      boolean up = context.transport().isUp(earlier);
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
