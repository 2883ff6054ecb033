package dev.lockstep.server.consensus.ratis;

import dev.lockstep.server.consensus.GroupSpec;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** When a replica without a leader should campaign. Times are {@code nanoTime}s. */
final class ElectionTimer {
  /**
   * An earlier replica may keep its turn for as long as all groups' elections take at this rate.
   */
  private static final int ELECTIONS_PER_TIMEOUT = 400;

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

  /** Zero if it is due. */
  synchronized long nanosUntilDue(long now) {
    if (!leaderless) {
      leaderless = true;
      leaderlessSince = now;
    }
    long wait = Math.max(0, notBefore - now);
    if (yielded) {
      wait = Math.max(wait, yieldedAt + timeoutNanos - now);
    }
    return early ? wait : Math.max(wait, untilTurn(now));
  }

  synchronized void campaigned(long now) {
    notBefore = now + ThreadLocalRandom.current().nextLong(timeoutNanos / 10, timeoutNanos / 3);
  }

  /**
   * Replicas take turns in the order of placement, which spreads leaders and avoids split votes.
   */
  private long untilTurn(long now) {
    List<String> placement = spec.placement();
    long waited = now - leaderlessSince;
    long turns = 0;
    for (String earlier : placement.subList(0, Math.max(0, placement.indexOf(context.self())))) {
      boolean up = context.transport().isUp(earlier);
      if (everLed) {
        turns += up ? timeoutNanos / 2 : 0;
      } else {
        // It may be starting, or still opening its groups.
        turns += up ? 5 * timeoutNanos : timeoutNanos;
      }
      if (up
          && now - leaderlessSince
              < timeoutNanos / ELECTIONS_PER_TIMEOUT * context.reviews().replicaCount()) {
        // While it is winning others, this group may be in its queue.
        waited = Math.min(waited, context.leaders().nanosSinceWin(earlier, now));
      }
    }
    return turns - waited;
  }
}
