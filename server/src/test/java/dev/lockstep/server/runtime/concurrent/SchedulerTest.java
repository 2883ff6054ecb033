package dev.lockstep.server.runtime.concurrent;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

class SchedulerTest {
  @Test
  void aContinuationThatBlocksDelaysNoOtherTimeout() {
    var blocked = new CompletableFuture<Boolean>();
    var release = new CompletableFuture<Boolean>();
    var first = new CompletableFuture<Boolean>();
    Futures.onDone(
        first,
        (value, failure) -> {
          blocked.complete(true);
          release.join();
        });
    try {
      var unused = Scheduler.completeOnTimeout(first, true, Duration.ofMillis(1));
      assertThat(blocked).succeedsWithin(PATIENCE);

      assertThat(Scheduler.orTimeout(new CompletableFuture<>(), Duration.ofMillis(1)))
          .failsWithin(PATIENCE)
          .withThrowableThat()
          .withCauseInstanceOf(TimeoutException.class);
    } finally {
      release.complete(true);
    }
  }
}
