package dev.lockstep.server.membership;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class WarmUpTest {
  private static final Duration DELAY = Duration.ofSeconds(5);

  private final AtomicLong compilerMillis = new AtomicLong();
  private final WarmUp warmUp = new WarmUp(DELAY, compilerMillis::get, 0);

  @Test
  void itLastsWhileTheCompilerIsBusyButNoLongerThanItsLimit() {
    assertThat(isUnderWay(0, 0)).isTrue();
    assertThat(isUnderWay(2, 1500)).isTrue();
    assertThat(isUnderWay(4, 10)).isFalse();
    assertThat(isUnderWay(6, 1500)).isTrue();
    assertThat(isUnderWay(60, 50_000)).isFalse();
  }

  @Test
  void thereIsNoneWithoutAReturnDelay() {
    assertThat(new WarmUp(Duration.ZERO, compilerMillis::get, 0).isUnderWay(0)).isFalse();
  }

  @Test
  void aNodesLeadershipsReturnSpreadOverTheWholeTime() {
    List<Long> tensOfSeconds =
        IntStream.range(0, 12)
            .mapToObj(rank -> WarmUp.delayOf(rank, DELAY).toSeconds() / 10)
            .toList();
    assertThat(tensOfSeconds).containsOnly(0L, 1L, 2L, 3L, 4L, 5L);
    assertThat(WarmUp.delayOf(0, DELAY)).isEqualTo(DELAY);
  }

  private boolean isUnderWay(int second, long compiledSinceMillis) {
    compilerMillis.addAndGet(compiledSinceMillis);
    return warmUp.isUnderWay(Duration.ofSeconds(second).toNanos());
  }
}
