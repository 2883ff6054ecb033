package dev.lockstep.server.consensus.clock;

import static dev.lockstep.server.consensus.clock.ClockReading.TOLERANCE_MS;

import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.internal.state.WallTime;
import dev.lockstep.server.consensus.clock.ClockReading.Basis;
import dev.lockstep.statemachine.replica.ReplicaState;
import java.time.Duration;
import java.util.OptionalLong;

/**
 * One group's time, as its leader of one term keeps it. Every age is a difference of two such
 * times, so it advances only by what has certainly passed: by the leader's monotonic clock. The
 * wall clocks are asked once, for the time before the term: from the latest that it could be at the
 * last command to the earliest that it can be now.
 *
 * <p>It equals the wall time until a clock is wrong. From then on it may stay ahead or behind, and
 * commands carry the wall time beside it, for records' timestamps.
 */
public final class GroupClock {
  /** Timestamps wait for a clock that is this little behind them, as a new leader's may be. */
  private static final long MAX_HOLD_MS = Duration.ofSeconds(5).toMillis();

  /** An ordinary election delays a commit by less, and is no reason to leave the wall time. */
  private static final long MAX_COMMIT_DELAY_MS = Duration.ofSeconds(5).toMillis();

  /** What a change of leader may cost a quiet group whose time the wall clocks cannot tell. */
  private static final long MAX_UNRECORDED_MS = Duration.ofMinutes(10).toMillis();

  private long aheadOfSteadyMs;

  /** Whether the time before the term is yet to be counted, for lack of a majority's clocks. */
  private boolean awaitsMajority;

  /** {@link WallTime#getLagMs} of the last stamp. */
  private OptionalLong lagMs;

  private long stampedMs;
  private long stampedWallMs;

  /**
   * @param committedLate whether the last command may have waited for this leader to commit it. Its
   *     records must not have aged while nobody could read them.
   */
  public GroupClock(Progress applied, boolean committedLate, ClockReading now) {
    boolean isFirst = applied.getTimeMs() == 0;
    stampedMs = isFirst ? now.earliestMs() : applied.getTimeMs();
    stampedWallMs = isFirst ? now.earliestMs() : ReplicaState.wallTimeOf(applied);
    lagMs = isFirst ? lagAt(stampedMs, now) : lagOf(applied);
    long resumedMs = resume(stampedMs, lagMs, now);
    if (committedLate
        && (now.basis() == Basis.MINORITY || resumedMs - stampedMs > MAX_COMMIT_DELAY_MS)) {
      lagMs = OptionalLong.empty();
      resumedMs = stampedMs;
    }
    aheadOfSteadyMs = resumedMs - now.steadyMs();
    awaitsMajority = now.basis() == Basis.MINORITY;
  }

  public synchronized long timeMs(ClockReading now) {
    if (awaitsMajority && now.basis() == Basis.MAJORITY && lagMs.isPresent()) {
      awaitsMajority = false;
      long provenMs = now.earliestMs() - lagMs.getAsLong();
      aheadOfSteadyMs = Math.max(aheadOfSteadyMs, provenMs - now.steadyMs());
    }
    return Math.max(stampedMs, now.steadyMs() + aheadOfSteadyMs);
  }

  private long wallTimeMs(ClockReading now) {
    long wallMs = now.nearestTo(stampedWallMs + timeMs(now) - stampedMs);
    return stampedWallMs - wallMs > MAX_HOLD_MS ? wallMs : Math.max(wallMs, stampedWallMs);
  }

  public synchronized void stamp(Command.Builder command, ClockReading now) {
    long timeMs = timeMs(now);
    long wallMs = wallTimeMs(now);
    awaitsMajority = false;
    OptionalLong measured = lagAt(timeMs, now);
    // Following the readings' jitter would let the time creep ahead.
    if (measured.orElse(0) == 0
        || lagMs.isEmpty()
        || Math.abs(measured.getAsLong() - lagMs.getAsLong()) > TOLERANCE_MS) {
      lagMs = measured;
    }
    if (lagMs.orElse(0) == 0 && Math.abs(timeMs - wallMs) <= TOLERANCE_MS) {
      timeMs = wallMs;
    }
    if (timeMs != wallMs || !lagMs.equals(OptionalLong.of(0))) {
      WallTime.Builder wall = command.getWallBuilder().setTimeMs(wallMs);
      lagMs.ifPresent(wall::setLagMs);
    }
    command.setTimeMs(timeMs);
    stampedMs = timeMs;
    stampedWallMs = wallMs;
  }

  /** Whether the next leader, going by the last command, would take the time for another. */
  public boolean needsStamp(Progress applied, ClockReading now) {
    long errorMs = resume(applied.getTimeMs(), lagOf(applied), now) - timeMs(now);
    return applied.getTimeMs() > 0
        && (errorMs > MAX_COMMIT_DELAY_MS || errorMs < -MAX_UNRECORDED_MS);
  }

  /** The time as far as the wall clocks alone prove it. A single one proves nothing. */
  private static long resume(long stampedMs, OptionalLong lagMs, ClockReading now) {
    return lagMs.isEmpty() || now.basis() != Basis.MAJORITY
        ? stampedMs
        : Math.max(stampedMs, now.earliestMs() - lagMs.getAsLong());
  }

  /** Never negative: clocks that are behind the group may be slow, and will leap when put right. */
  private static OptionalLong lagAt(long timeMs, ClockReading now) {
    long lagMs = now.latestMs() - timeMs;
    return now.basis() != Basis.MAJORITY
        ? OptionalLong.empty()
        : OptionalLong.of(lagMs > TOLERANCE_MS ? lagMs : 0);
  }

  private static OptionalLong lagOf(Progress applied) {
    return applied.hasWall() && !applied.getWall().hasLagMs()
        ? OptionalLong.empty()
        : OptionalLong.of(applied.getWall().getLagMs());
  }
}
