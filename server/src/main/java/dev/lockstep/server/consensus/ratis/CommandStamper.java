package dev.lockstep.server.consensus.ratis;

import com.google.common.primitives.Longs;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.server.consensus.clock.ClockReading;
import dev.lockstep.server.consensus.clock.GroupClock;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.ReplicaState;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.ratis.server.DivisionInfo;
import org.jspecify.annotations.Nullable;

/** Gives one replica's commands their level and time, with a {@link GroupClock} for each term. */
final class CommandStamper {
  /** As far as older releases let a stamp be off. */
  private static final Duration MAX_DOUBT = Duration.ofSeconds(5);

  private final ReplicaState state;
  private final DivisionInfo info;
  private final BooleanSupplier isSoleVoter;
  private final PeerTransport transport;
  private final InstantSource ownClock;
  private volatile long appliedAsFollower;
  private @Nullable GroupClock clock;
  private long clockTerm;

  CommandStamper(
      ReplicaState state,
      DivisionInfo info,
      BooleanSupplier isSoleVoter,
      PeerTransport transport,
      InstantSource ownClock) {
    this.state = state;
    this.info = info;
    this.isSoleVoter = isSoleVoter;
    this.transport = transport;
    this.ownClock = ownClock;
    appliedAsFollower = state.progress().getIndex();
  }

  /** Must be called after every entry and every change of role. */
  void noteApplied() {
    long applied = state.progress().getIndex();
    if (!info.isLeader()) {
      appliedAsFollower = applied;
    }
  }

  /** Begins a command. {@code needsV3} if one of its operations was admitted under that level. */
  Command.Builder stamp(boolean needsV3) {
    ClockReading now = read();
    Command.Builder command = Command.newBuilder();
    if (needsV3 || knowsWallTime()) {
      clockOfTerm(now).stamp(command.setLevel(CommandLevels.V3), now);
    } else {
      // Older releases know one time only, and a stamp that is too late would stay for good.
      command.setTimeMs(
          isSoleVoter.getAsBoolean()
              ? Longs.constrainToRange(ownClock.millis(), now.earliestMs(), now.latestMs())
              : now.earliestMs());
    }
    return command;
  }

  /**
   * Whether a stamp may be far in the past, so that nothing may begin to age from it. It can be
   * only while an older release is a member, and no third clock says which of two is right.
   */
  boolean isInDoubt() {
    if (knowsWallTime() || isSoleVoter.getAsBoolean()) {
      return false;
    }
    ClockReading now = read();
    return now.latestMs() - now.earliestMs() > MAX_DOUBT.toMillis();
  }

  long timeMs() {
    ClockReading now = read();
    long appliedMs = state.progress().getTimeMs();
    return Math.max(
        appliedMs, whileLeading(now).map(group -> group.timeMs(now)).orElse(now.earliestMs()));
  }

  boolean needsStamp() {
    ClockReading now = read();
    return whileLeading(now).filter(group -> group.needsStamp(state.progress(), now)).isPresent();
  }

  private ClockReading read() {
    return ClockReading.take(ownClock, transport);
  }

  private boolean knowsWallTime() {
    return state.progress().getLevel() >= CommandLevels.V3 || transport.allKnow(CommandLevels.V3);
  }

  private Optional<GroupClock> whileLeading(ClockReading now) {
    return info.isLeaderReady() && knowsWallTime()
        ? Optional.of(clockOfTerm(now))
        : Optional.empty();
  }

  private synchronized GroupClock clockOfTerm(ClockReading now) {
    // Not Ratis's term: a leader that is being deposed has the next one already.
    Progress applied = state.progress();
    if (clock == null || clockTerm != applied.getTerm()) {
      // A sole voter's entries are committed as soon as they are stored.
      boolean committedLate =
          applied.getCommandIndex() > appliedAsFollower && !isSoleVoter.getAsBoolean();
      clock = new GroupClock(applied, committedLate, now);
      clockTerm = applied.getTerm();
    }
    return clock;
  }
}
