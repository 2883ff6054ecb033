package dev.lockstep.server.runtime.concurrent;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.server.LocalCluster;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class PausableQueueTest {
  private final List<Integer> started = new CopyOnWriteArrayList<>();

  @Test
  void workThatComesWhileThePauseEndsStaysBehindTheWorkThatHasWaited() {
    PausableQueue pause = PausableQueue.begin(Duration.ofMinutes(1), Runnable::run);
    var first = pause.after(() -> start(1).thenCompose(done -> pause.after(() -> start(3))));
    var second = pause.after(() -> start(2));
    assertThat(started).isEmpty();

    pause.end();

    assertThat(List.of(first, second, pause.after(() -> start(4))))
        .allMatch(CompletableFuture::isDone);
    assertThat(started).containsExactly(1, 2, 3, 4);
  }

  @Test
  void aPauseThatNobodyEndsEndsAtItsLimit() {
    PausableQueue pause = PausableQueue.begin(Duration.ofMillis(50), Runnable::run);

    assertThat(pause.after(() -> start(1))).succeedsWithin(LocalCluster.PATIENCE);
    assertThat(pause.isInForce()).isFalse();
  }

  private CompletableFuture<Boolean> start(int number) {
    return CompletableFuture.completedFuture(started.add(number));
  }
}
