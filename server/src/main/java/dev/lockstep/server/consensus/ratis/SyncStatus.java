package dev.lockstep.server.consensus.ratis;

import java.time.Duration;

/** Whether a follower keeps up. For people only: unlike Kafka's ISR, it decides nothing. */
final class SyncStatus {
  private static final long MAX_LAG_NANOS = Duration.ofSeconds(3).toNanos();

  private long target = Long.MAX_VALUE;
  private long targetSetAt;
  private boolean hadEverything;
  private long caughtUpAsOf = System.nanoTime() - MAX_LAG_NANOS;

  /** Under load a follower is always a little behind, so it chases an earlier commit index. */
  synchronized void observe(long matchIndex, long commitIndex, long now) {
    if (hadEverything) {
      // An idle group is not observed, and a commit has it observed at once.
      caughtUpAsOf = now;
    } else if (matchIndex >= target) {
      caughtUpAsOf = targetSetAt;
    }
    hadEverything = matchIndex >= commitIndex;
    if (matchIndex >= target || target == Long.MAX_VALUE) {
      target = commitIndex;
      targetSetAt = now;
    }
  }

  synchronized boolean isInSync(long matchIndex, long commitIndex) {
    return matchIndex >= commitIndex
        || hadEverything
        || System.nanoTime() - caughtUpAsOf < MAX_LAG_NANOS;
  }
}
