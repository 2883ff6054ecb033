package dev.lockstep.server.runtime.concurrent;

import static dev.lockstep.server.runtime.concurrent.BacklogPacer.MAX_PAUSE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ticker;
import java.util.function.LongUnaryOperator;
import org.junit.jupiter.api.Test;

/**
 * In simulated time, with a write each millisecond and a reader that can take 1,000 MiB a second.
 */
class BacklogPacerTest {
  private static final long MIB = 1 << 20;
  private static final long MILLI = 1_000_000;

  private long nowNanos;
  private final Ticker ticker =
      new Ticker() {
        @Override
        public long read() {
          return nowNanos;
        }
      };
  private BacklogPacer pacer = new BacklogPacer(8 * MIB, ticker);
  private long dueNanos;

  /** MiB a second, over the last tenth of one. */
  private long recentRate;

  @Test
  void withoutWritersNobodyWaits() {
    assertThat(pacer.charge(100 * MIB)).isZero();

    pacer.wrote(MILLI);
    assertThat(pacer.charge(100 * MIB)).isEqualTo(MAX_PAUSE.toNanos());

    nowNanos += MAX_PAUSE.toNanos();
    assertThat(pacer.charge(100 * MIB)).isZero();
  }

  @Test
  void readsThatDoNotSlowWritesReachFullSpeed() {
    write(2, rate -> MILLI);
    readAndWrite(6, rate -> MILLI);

    assertThat(readAndWrite(5, rate -> MILLI)).isEqualTo(1000);
  }

  @Test
  void writesThatAreAlwaysUnevenDoNotHoldReadsBack() {
    LongUnaryOperator everyTenthIsLarge = rate -> nowNanos / MILLI % 10 == 0 ? 50 * MILLI : MILLI;
    write(2, everyTenthIsLarge);
    readAndWrite(6, everyTenthIsLarge);

    assertThat(readAndWrite(5, everyTenthIsLarge)).isEqualTo(1000);
  }

  @Test
  void readsStayBelowTheRateAtWhichWritesSuffer() {
    LongUnaryOperator crowdedFrom200 = rate -> rate > 200 ? 10 * MILLI : MILLI;
    write(2, crowdedFrom200);
    readAndWrite(5, crowdedFrom200);

    assertThat(readAndWrite(20, crowdedFrom200)).isBetween(100L, 200L);
  }

  @Test
  void writesThatStaySlowAtTheLeastRateAreNotBlamedOnReads() {
    write(2, rate -> MILLI);
    readAndWrite(6, rate -> MILLI);

    assertThat(readAndWrite(1, rate -> 10 * MILLI)).isLessThan(500);
    readAndWrite(8, rate -> 10 * MILLI);
    assertThat(readAndWrite(5, rate -> 10 * MILLI)).isEqualTo(1000);
  }

  @Test
  void aLongReadNoticesThatWritesCouldNowBeFaster() {
    write(2, rate -> 50 * MILLI);
    LongUnaryOperator crowdedFrom200 = rate -> rate > 200 ? 10 * MILLI : MILLI;
    readAndWrite(6, crowdedFrom200);
    assertThat(readAndWrite(20, crowdedFrom200)).isEqualTo(1000);

    readAndWrite(70, crowdedFrom200);
    assertThat(readAndWrite(20, crowdedFrom200)).isLessThan(200);
  }

  @Test
  void aRateThatIsNotUsedLapses() {
    write(2, rate -> MILLI);
    readAndWrite(6, rate -> MILLI);
    write(10, rate -> MILLI);

    assertThat(readAndWrite(1, rate -> MILLI)).isLessThan(3 * 8);
  }

  @Test
  void readsKeepTheLeastRateHoweverSlowWritesGet() {
    pacer = new BacklogPacer(400 * MIB, ticker);
    write(2, rate -> MILLI);

    assertThat(readAndWrite(10, rate -> rate == 0 ? MILLI : 50 * MILLI)).isGreaterThan(390);
  }

  private void write(int seconds, LongUnaryOperator latencyAtRate) {
    for (int millis = 0; millis < seconds * 1000; millis++) {
      nowNanos += MILLI;
      pacer.wrote(latencyAtRate.applyAsLong(0));
      pacer.sample();
    }
  }

  /** Returns the MiB read in a second. */
  private long readAndWrite(int seconds, LongUnaryOperator latencyAtRate) {
    long total = 0;
    for (int tenth = 0; tenth < seconds * 10; tenth++) {
      long read = 0;
      for (int millis = 0; millis < 100; millis++) {
        nowNanos += MILLI;
        pacer.wrote(latencyAtRate.applyAsLong(recentRate));
        if (nowNanos >= dueNanos) {
          dueNanos = nowNanos + pacer.charge(MIB);
          read++;
        }
      }
      recentRate = read * 10;
      total += read;
    }
    return total / seconds;
  }
}
