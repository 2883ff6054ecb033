package dev.lockstep.server.consensus.clock;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.statemachine.replica.ReplicaState;
import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class GroupClockTest {
  private static final long HOUR = Duration.ofHours(1).toMillis();
  private static final long YEAR = Duration.ofDays(365).toMillis();

  private long trueMs = 50 * YEAR;
  private int nodes = 3;

  /** The errors of the clocks in reach, the leader's first. */
  private long[] errors = {0, 0, 0};

  private Progress applied = Progress.getDefaultInstance();
  private GroupClock clock = new GroupClock(applied, false, reading());

  @Test
  void rightClocksGiveTheWallTimeAndNothingBesideIt() {
    stamp();
    trueMs += HOUR;
    elect();

    assertThat(stamp()).isEqualTo(Progress.newBuilder().setTimeMs(trueMs).build());
    assertThat(clock.needsStamp(applied, reading())).isFalse();
  }

  @Test
  void whateverAMinorityOfClocksSaysNoAgeIsOverstatedAndTimeIsRightAfterwards() {
    long seed = Long.getLong("seed", new Random().nextLong());
    var random = new Random(seed);
    for (int run = 0; run < 300; run++) {
      nodes = 2 + random.nextInt(4);
      applied = Progress.getDefaultInstance();
      long leastGainMs = Long.MAX_VALUE;
      for (int step = 0; step < 50; step++) {
        errors = new long[1 + random.nextInt(nodes)];
        for (int wrong = random.nextInt(nodes / 2 + 1); wrong > 0; wrong--) {
          errors[random.nextInt(errors.length)] = random.nextLong(-YEAR, YEAR);
        }
        trueMs += random.nextLong(10_000, HOUR);
        if (step == 0 || random.nextInt(3) == 0) {
          elect();
        }
        long gainMs = clock.timeMs(reading()) - trueMs;
        assertThat(gainMs).as("seed %s", seed).isLessThanOrEqualTo(leastGainMs);
        if (step == 0 || random.nextBoolean()) {
          leastGainMs = Math.min(leastGainMs, stamp().getTimeMs() - trueMs);
        }
      }
      errors = new long[nodes];
      trueMs += HOUR;
      long beforeMs = stamp().getTimeMs();
      trueMs += HOUR;
      assertThat(stamp().getTimeMs()).as("seed %s", seed).isEqualTo(beforeMs + HOUR);
      assertThat(ReplicaState.wallTimeOf(applied)).as("seed %s", seed).isEqualTo(trueMs);
    }
  }

  @Test
  void ofTwoClocksThatDifferTheOneThatDidNotLeapGivesTheTimestamps() {
    stamp();
    for (long[] two : new long[][] {{YEAR, 0}, {-YEAR, 0}, {0, YEAR}, {0, -YEAR}}) {
      errors = two;
      trueMs += HOUR;

      assertThat(ReplicaState.wallTimeOf(stamp())).isEqualTo(trueMs);
      assertThat(applied.getTimeMs()).isEqualTo(trueMs);
    }
  }

  @Test
  void aSingleClockThatWasSlowAgesNothingByBeingPutRight() {
    nodes = 1;
    errors = new long[] {0};
    long firstMs = stamp().getTimeMs();
    errors[0] = -YEAR;
    elect();
    stamp();

    errors[0] = 0;
    trueMs += HOUR;
    elect();

    assertThat(stamp().getTimeMs()).isEqualTo(firstMs);
  }

  @Test
  void nodesThatJoinASingleOneWithASlowClockAgeNothing() {
    nodes = 1;
    errors = new long[] {-YEAR};
    elect();
    long firstMs = stamp().getTimeMs();

    nodes = 3;
    errors = new long[] {0, 0, -YEAR};
    elect();

    assertThat(stamp().getTimeMs()).isEqualTo(firstMs);
  }

  @Test
  void clocksThatAllLeapAgeNothingUnderThisLeaderOrTheNext() {
    stamp();

    Arrays.fill(errors, YEAR);

    assertThat(clock.timeMs(reading())).isEqualTo(trueMs);
    assertThat(clock.needsStamp(applied, reading())).isTrue();
    stamp();
    trueMs += HOUR;
    elect();
    assertThat(clock.timeMs(reading())).isEqualTo(trueMs);
  }

  @Test
  void aLeaderThatStartsAloneCountsTheTimeBeforeOnceItReachesAMajority() {
    stamp();
    trueMs += HOUR;
    errors = new long[] {YEAR};
    elect();
    assertThat(clock.timeMs(reading())).isEqualTo(trueMs - HOUR);

    errors = new long[] {YEAR, 0, 0};

    assertThat(clock.timeMs(reading())).isEqualTo(trueMs);
  }

  @Test
  void aQuietGroupThatIsAheadOfTheClocksGoesOnAgingThroughElections() {
    applied = Progress.newBuilder().setTimeMs(trueMs + YEAR).build();
    long firstMs = applied.getTimeMs();

    for (int hour = 0; hour < 3; hour++) {
      elect();
      trueMs += HOUR;
      assertThat(clock.needsStamp(applied, reading())).isTrue();
      stamp();
      assertThat(clock.needsStamp(applied, reading())).isFalse();
    }

    assertThat(applied.getTimeMs()).isEqualTo(firstMs + 3 * HOUR);
  }

  @Test
  void jitterOfTheReadingsDoesNotAddUp() {
    stamp();
    trueMs += HOUR;
    clock = new GroupClock(applied, /* committedLate= */ true, reading());
    long behindMs = trueMs - stamp().getTimeMs();

    for (int i = 0; i < 1000; i++) {
      Arrays.fill(errors, i % 2 * -300L);
      trueMs += 10;
      stamp();
    }

    assertThat(behindMs).isEqualTo(HOUR);
    assertThat(trueMs - applied.getTimeMs()).isEqualTo(HOUR);
  }

  private void elect() {
    clock = new GroupClock(applied, /* committedLate= */ false, reading());
  }

  private Progress stamp() {
    Command.Builder command = Command.newBuilder();
    clock.stamp(command, reading());
    Progress.Builder next = Progress.newBuilder().setTimeMs(command.getTimeMs());
    applied = (command.hasWall() ? next.setWall(command.getWall()) : next).build();
    return applied;
  }

  private ClockReading reading() {
    long[] others = IntStream.range(1, errors.length).mapToLong(i -> trueMs + errors[i]).toArray();
    return ClockReading.of(trueMs + errors[0], others, nodes, trueMs - 50 * YEAR);
  }
}
