package dev.lockstep.server.flow;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class ErrorSurvivalTest {
  @Test
  void aLaneGoesOnAfterAnError() {
    var lane = new Lane(Runnable::run);
    var ran = new AtomicInteger();
    lane.runBrief(
        () -> {
          throw new StackOverflowError("staged");
        });
    lane.runBrief(ran::incrementAndGet);
    assertThat(ran).hasValue(1);
  }

  @Test
  void aLoopGoesOnAfterAnError() {
    var steps = new AtomicInteger();
    Loop.Step failsOnce =
        () -> {
          if (steps.incrementAndGet() == 1) {
            throw new StackOverflowError("staged");
          }
        };
    try (var loop = new Loop("loop", Duration.ofMillis(1), failsOnce)) {
      loop.start();
      await().atMost(PATIENCE).until(() -> steps.get() > 1);
    }
  }
}
