package dev.lockstep.server.runtime.concurrent;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class ErrorSurvivalTest {
  @Test
  void aSerialExecutorGoesOnAfterAnError() {
    var serial = new SerialExecutor(Runnable::run);
    var ran = new AtomicInteger();
    serial.runBrief(
        () -> {
          throw new StackOverflowError("staged");
        });
    serial.runBrief(ran::incrementAndGet);
    assertThat(ran).hasValue(1);
  }

  @Test
  void aPeriodicTaskGoesOnAfterAnError() {
    var steps = new AtomicInteger();
    PeriodicTask.Step failsOnce =
        () -> {
          if (steps.incrementAndGet() == 1) {
            throw new StackOverflowError("staged");
          }
        };
    try (var loop = new PeriodicTask("loop", Duration.ofMillis(1), failsOnce)) {
      loop.start();
      await().atMost(PATIENCE).until(() -> steps.get() > 1);
    }
  }
}
