package dev.lockstep.server.membership;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CopyRatesTest {
  private static final long GROUP = 7;
  private static final long RANGE = 4 << 20;

  private final CopyRates rates = new CopyRates();

  @Test
  void theRateIsSteadyBetweenRangesAndFallsOnceOneIsOverdue() {
    for (int second = 0; second <= 40; second++) {
      rates.sample(Map.of(GROUP, RANGE * (1 + second / 16)), nanos(second));
    }

    assertThat(rates.bytesPerSecond(GROUP, nanos(33))).isEqualTo(256 << 10);
    assertThat(rates.bytesPerSecond(GROUP, nanos(47))).isEqualTo(256 << 10);
    assertThat(rates.bytesPerSecond(GROUP, nanos(64))).isEqualTo(128 << 10);
    assertThat(rates.bytesPerSecond(GROUP, nanos(600))).isZero();
  }

  private static long nanos(int seconds) {
    return Duration.ofSeconds(seconds).toNanos();
  }
}
