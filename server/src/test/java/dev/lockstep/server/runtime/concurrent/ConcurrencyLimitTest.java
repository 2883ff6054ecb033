package dev.lockstep.server.runtime.concurrent;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ConcurrencyLimitTest {
  private final ConcurrencyLimit limit = new ConcurrencyLimit(1, "lists");

  @Test
  void workCountsUntilItEndsEvenIfItsCallerHasGone() {
    var work = new CompletableFuture<String>();
    limit.run(() -> work).cancel(false);

    assertThatThrownBy(() -> limit.run(() -> completedFuture("refused")).join())
        .hasMessageContaining("Too many lists");

    work.completeExceptionally(new IllegalStateException("No quorum"));
    assertThat(limit.run(() -> completedFuture("taken"))).isCompletedWithValue("taken");
  }
}
