package dev.lockstep.server.runtime.concurrent;

import static dev.lockstep.server.consensus.ratis.ScriptedGroup.done;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class WakeUpsTest {
  private final AtomicInteger woken = new AtomicInteger();
  private final Runnable wakeUp = woken::incrementAndGet;

  @Test
  void outsideABurstItIsImmediate() {
    WakeUps.request(wakeUp);
    assertThat(woken).hasValue(1);
  }

  @Test
  void aBurstThatFailsStillWakes() {
    assertThatThrownBy(
            () ->
                WakeUps.holdDuring(
                    () -> {
                      WakeUps.request(wakeUp);
                      throw new IllegalStateException();
                    }))
        .isInstanceOf(IllegalStateException.class);
    eventually().untilAtomic(woken, value -> assertThat(value).isEqualTo(1));
  }

  @Test
  void aWakeUpThatAsksForAnotherGetsIt() {
    WakeUps.holdDuring(
        () -> {
          WakeUps.request(() -> WakeUps.request(wakeUp));
          WakeUps.release();
        });
    eventually().untilAtomic(woken, value -> assertThat(value).isEqualTo(1));
  }

  @Test
  void aThreadThatWaitsForItsOwnWakeUpIsRescuedByTheTimer() {
    var answered = new CompletableFuture<Boolean>();
    Thread waiter =
        Threads.start(
            "waiter",
            () ->
                WakeUps.holdDuring(
                    () -> {
                      WakeUps.request(() -> answered.complete(true));
                      answered.join();
                    }));
    eventually()
        .until(
            () -> {
              WakeUps.releaseAll();
              return !waiter.isAlive();
            });
    assertThat(answered).isCompleted();
  }

  @Test
  void blockedTasksDoNotHoldUpTheRestOfTheirBurst() {
    ExecutorService pool = Threads.pool("test", 4);
    var executor = new BatchingExecutor(pool, /* parallelism= */ 1, /* maxThreads= */ 4);
    var last = new CompletableFuture<Boolean>();
    WakeUps.holdDuring(
        () -> {
          for (int i = 0; i < 3; i++) {
            executor.execute(last::join);
          }
          executor.execute(
              () -> {
                throw new IllegalStateException("A task that fails");
              });
          executor.execute(() -> last.complete(true));
        });
    eventually()
        .until(
            () -> {
              executor.addThreadIfNeeded();
              return last.isDone();
            });
    pool.shutdown();
  }

  @Test
  void aWakeUpThatFailsCostsNoOther() {
    WakeUps.holdDuring(
        () -> {
          WakeUps.request(
              () -> {
                throw new IllegalStateException("A wake-up that fails");
              });
          WakeUps.request(wakeUp);
        });
    eventually().untilAtomic(woken, value -> assertThat(value).isEqualTo(1));
  }

  @Test
  void aThreadThatCouldNotStartIsTriedAgain() {
    var refused = new AtomicBoolean();
    Executor pool =
        task -> {
          if (!refused.getAndSet(true)) {
            throw new RejectedExecutionException("No thread");
          }
          task.run();
        };
    var executor = new BatchingExecutor(pool, /* parallelism= */ 1, /* maxThreads= */ 1);
    executor.execute(wakeUp);
    executor.addThreadIfNeeded();
    assertThat(woken).hasValue(1);
  }

  @Test
  void noTaskIsLeftWithoutAThread() {
    ExecutorService pool = Threads.pool("test", 4);
    var executor = new BatchingExecutor(pool, /* parallelism= */ 2, /* maxThreads= */ 4);
    for (int i = 0; i < 5000; i++) {
      done(CompletableFuture.runAsync(wakeUp, executor));
    }
    assertThat(woken).hasValue(5000);
    pool.shutdown();
  }
}
