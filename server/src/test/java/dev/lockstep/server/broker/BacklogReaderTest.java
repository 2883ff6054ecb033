package dev.lockstep.server.broker;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Stopwatch;
import com.google.common.base.Ticker;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Record;
import dev.lockstep.server.runtime.concurrent.BacklogPacer;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Time stands still just after a write, so the node's rate is the least, and stays spent. */
class BacklogReaderTest {
  private static final int MIB = 1 << 20;
  private static final long PARTITION = 7;
  private static final long END_OFFSET = 1000;
  private static final Instant NOW = Instant.ofEpochSecond(3600);
  private static final Instant LONG_AGO = Instant.EPOCH;
  private static final Record LARGE =
      Record.newBuilder().setValue(ByteString.copyFrom(new byte[MIB])).build();

  private final BacklogPacer pacer =
      new BacklogPacer(
          8 * MIB,
          new Ticker() {
            @Override
            public long read() {
              return 0;
            }
          });
  private long appendedBytes;
  private double pausedSeconds;
  private final Backlogs backlogs =
      new Backlogs(
          pacer,
          () -> appendedBytes,
          InstantSource.fixed(NOW),
          seconds -> pausedSeconds += seconds);
  private final BacklogReader reader = new BacklogReader(backlogs);

  @BeforeEach
  void spendTheNodesRate() {
    pacer.wrote(1);
    assertThat(pacer.charge(100 * MIB)).isPositive();
  }

  @Test
  void aReaderOfNewRecordsOrOfTheLastOnesNeverWaits() {
    assertThat(reader.note(PARTITION, page(1, NOW.minusSeconds(1)))).isFalse();
    assertThat(reader.note(PARTITION, page(END_OFFSET, LONG_AGO))).isFalse();

    assertThat(reader.pause()).isZero();
  }

  @Test
  void aReaderIsBehindOnlyWhereItLeftOff() {
    assertThat(reader.note(PARTITION, page(1, LONG_AGO))).isTrue();

    assertThat(reader.isBehind(PARTITION, 1)).isTrue();
    assertThat(reader.isBehind(PARTITION, END_OFFSET - 1)).isFalse();
    assertThat(reader.isBehind(PARTITION + 1, 1)).isFalse();
  }

  @Test
  void eachReaderGetsTheLeastRateAndNoPauseIsLong() {
    reader.note(PARTITION, page(1, LONG_AGO));
    assertThat(reader.pause().toMillis()).isEqualTo(125);

    for (int offset = 2; offset < 10; offset++) {
      reader.note(PARTITION, page(offset, LONG_AGO));
    }
    assertThat(reader.pause()).isEqualTo(BacklogPacer.MAX_PAUSE);
    assertThat(pausedSeconds).isBetween(0.499, 0.501);
  }

  @Test
  void aReaderDoesNotWaitUntilItHasReadTwiceWhatWasAppended() {
    reader.note(PARTITION, page(1, LONG_AGO));
    appendedBytes += 50 * MIB;

    assertThat(1 + pagesUntilAPause()).isEqualTo(100);
  }

  @Test
  void whatWasAppendedWhileItKeptUpEarnsItNothing() {
    reader.note(PARTITION, page(1, LONG_AGO));
    reader.note(PARTITION, page(2, NOW));
    appendedBytes += 50 * MIB;

    assertThat(pagesUntilAPause()).isEqualTo(1);
  }

  @Test
  void unaryCallsThatGoOnFromEachOtherAreOneReader() {
    assertThat(fetch(0)).isDone();
    assertThat(fetch(500)).isDone();

    Stopwatch waited = Stopwatch.createStarted();
    assertThat(fetch(1)).succeedsWithin(Duration.ofMinutes(1));
    assertThat(waited.elapsed()).isGreaterThanOrEqualTo(Duration.ofMillis(125));
  }

  private CompletableFuture<Page> fetch(long offset) {
    return backlogs.inTurn(
        PARTITION, offset, () -> CompletableFuture.completedFuture(page(offset + 1, LONG_AGO)));
  }

  private int pagesUntilAPause() {
    int pages = 0;
    do {
      reader.note(PARTITION, page(++pages, LONG_AGO));
    } while (reader.pause().isZero());
    return pages;
  }

  private static Page page(long nextOffset, Instant appended) {
    return new Page(
        List.of(),
        List.of(LARGE),
        0,
        nextOffset,
        END_OFFSET,
        Optional.empty(),
        Optional.empty(),
        OptionalLong.of(appended.toEpochMilli()));
  }
}
