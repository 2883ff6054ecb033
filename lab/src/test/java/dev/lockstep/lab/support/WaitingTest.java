package dev.lockstep.lab.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class WaitingTest {
  @Test
  void theFirstAttemptIsImmediateAndOnTheCallersThread() {
    Thread caller = Thread.currentThread();

    assertThat(
            Waiting.poll(
                Duration.ofDays(2),
                Duration.ofDays(1),
                any -> false,
                () -> Thread.currentThread().equals(caller)))
        .isEmpty();
  }

  @Test
  void anAttemptThatSucceedsAfterTheDeadlineCounts() {
    Duration timeout = Duration.ofMillis(1);

    assertThat(Waiting.within(timeout, () -> !Waiting.within(timeout, () -> false))).isTrue();
  }

  @Test
  void aTimeoutNamesTheLastError() {
    assertThatThrownBy(
            () ->
                Waiting.until(
                    "a leader",
                    Duration.ofMillis(1),
                    () -> {
                      throw new IOException("refused");
                    }))
        .isInstanceOf(LabException.class)
        .hasMessageContainingAll("a leader", "refused");
  }

  @Test
  void aLabExceptionEndsTheWait() {
    var crash = new LabException("n1 exited");

    assertThatThrownBy(
            () ->
                Waiting.within(
                    Duration.ofDays(1),
                    () -> {
                      throw crash;
                    }))
        .isSameAs(crash);
  }
}
