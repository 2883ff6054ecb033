package dev.lockstep.server.runtime.concurrent;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/** Says that something may have changed. Listeners run on the firing thread and must be brief. */
public final class ChangeNotifier {
  private final Set<Runnable> listeners = ConcurrentHashMap.newKeySet();

  public void fire() {
    if (!listeners.isEmpty()) {
      listeners.forEach(Runnable::run);
    }
  }

  public void listen(Runnable listener) {
    listeners.add(listener);
  }

  public void forget(Runnable listener) {
    listeners.remove(listener);
  }

  /** Completes with true once the condition holds, or with false after the timeout. */
  public CompletableFuture<Boolean> await(BooleanSupplier condition, Duration timeout) {
    if (condition.getAsBoolean()) {
      return CompletableFuture.completedFuture(true);
    }
    var result = new CompletableFuture<Boolean>();
    Runnable check =
        () -> {
          if (condition.getAsBoolean()) {
            result.complete(true);
          }
        };
    listen(check);
    check.run();
    Futures.onDone(
        Scheduler.completeOnTimeout(result, false, timeout), (held, failure) -> forget(check));
    return result;
  }
}
