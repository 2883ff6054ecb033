package dev.lockstep.server.runtime.concurrent;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ticker;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class DutyCycleTest {
  private long now;

  private final DutyCycle cycle =
      new DutyCycle(
          new Ticker() {
            @Override
            public long read() {
              return now;
            }
          });

  @Test
  void aJobNeitherOverlapsItselfNorTakesOverAQuarterOfTheTime() {
    assertThat(cycle.tryBegin()).isTrue();
    now = 100;
    assertThat(cycle.tryBegin()).isFalse();

    cycle.end();
    now = 399;
    assertThat(cycle.tryBegin()).isFalse();
    now = 400;
    assertThat(cycle.tryBegin()).isTrue();
  }

  @Test
  void aJobThatWasHeldUpRunsAgainWithinAMinute() {
    assertThat(cycle.tryBegin()).isTrue();
    now = Duration.ofHours(1).toNanos();
    cycle.end();

    now += Duration.ofMinutes(1).toNanos();
    assertThat(cycle.tryBegin()).isTrue();
  }
}
