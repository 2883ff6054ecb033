package dev.lockstep.server.coordinator;

import dev.lockstep.server.runtime.concurrent.Futures;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Lets concurrent callers share a round of confirmation. One runs at a time, and a caller gets only
 * the result of one that began after it asked: an earlier one proves nothing about that moment.
 */
final class SharedRounds<T> {
  private final Callable<CompletableFuture<T>> round;
  private @Nullable CompletableFuture<T> next;
  private boolean running;

  SharedRounds(Callable<CompletableFuture<T>> round) {
    this.round = round;
  }

  CompletableFuture<T> join() {
    CompletableFuture<T> joined;
    synchronized (this) {
      if (next == null) {
        next = new CompletableFuture<>();
      }
      joined = next;
    }
    startIfDue();
    return joined.copy();
  }

  private void startIfDue() {
    CompletableFuture<T> due;
    synchronized (this) {
      if (running || next == null) {
        return;
      }
      running = true;
      due = next;
      next = null;
    }
    Futures.onDone(
        Futures.attempt(round),
        (value, failure) -> {
          synchronized (this) {
            running = false;
          }
          if (failure == null) {
            due.complete(value);
          } else {
            due.completeExceptionally(failure);
          }
          startIfDue();
        });
  }
}
