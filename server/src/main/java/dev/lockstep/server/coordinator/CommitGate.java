package dev.lockstep.server.coordinator;

import dev.lockstep.server.runtime.concurrent.PausableQueue;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Lets a cut keep one coordinator from deciding on commits. */
final class CommitGate {
  /** Let through, and perhaps not yet in the Proposer's queue. */
  private final Map<Long, CompletableFuture<?>> passing = new HashMap<>();

  private long lastNumber;
  private PausableQueue pause = PausableQueue.none();

  <T> CompletableFuture<T> pass(Supplier<CompletableFuture<T>> propose) {
    var proposed = new CompletableFuture<Void>();
    PausableQueue current;
    long number;
    synchronized (this) {
      current = pause;
      number = ++lastNumber;
      passing.put(number, proposed);
    }
    return current.after(
        () -> {
          try {
            return propose.get();
          } finally {
            synchronized (this) {
              passing.remove(number);
            }
            proposed.complete(null);
          }
        });
  }

  /** Completes once each earlier commit is proposed. Later ones wait for the end of the pause. */
  synchronized CompletableFuture<Void> close(PausableQueue next) {
    pause = next;
    return CompletableFuture.allOf(passing.values().toArray(CompletableFuture[]::new));
  }
}
