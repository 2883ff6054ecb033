package dev.lockstep.server.security;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ticker;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.DoubleAdder;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ByteRateTest {
  private final AtomicLong nanos = new AtomicLong();
  private final AtomicLong limit = new AtomicLong(1000);
  private final DoubleAdder throttledSeconds = new DoubleAdder();
  private final ByteRate rate =
      new ByteRate(
          limit::get,
          throttledSeconds::add,
          new Ticker() {
            @Override
            public long read() {
              return nanos.get();
            }
          });

  @Test
  void idleTimeEarnsOneSecondAndTheRestIsWaitedFor() {
    nanos.addAndGet(Duration.ofHours(1).toNanos());
    rate.charge(1000);
    assertThat(rate.delay()).isZero();

    rate.charge(5000);
    assertThat(rate.delay()).hasSeconds(5);
    nanos.addAndGet(Duration.ofSeconds(2).toNanos());
    assertThat(rate.delay()).hasSeconds(3);
    assertThat(throttledSeconds.sum()).isEqualTo(5);
  }

  @Test
  void whoeverWaitsIsNotOvertakenByLaterBytes() {
    rate.charge(2000);
    CompletableFuture<Boolean> first = rate.whenPaid();
    rate.charge(60_000);
    CompletableFuture<Boolean> second = rate.whenPaid();

    nanos.addAndGet(Duration.ofSeconds(1).toNanos());

    assertThat(first.join()).isTrue();
    assertThat(second).isNotDone();
  }

  @Test
  void aChangedLimitAppliesToWhatIsOwed() {
    rate.charge(61_000);
    limit.set(10_000);
    assertThat(rate.delay()).hasSeconds(6);

    limit.set(0);
    assertThat(rate.delay()).isZero();
    assertThat(rate.whenPaid()).isDone();
  }

  /** Its timer runs for as long as anything is owed. */
  @AfterEach
  void lift() {
    limit.set(0);
  }
}
