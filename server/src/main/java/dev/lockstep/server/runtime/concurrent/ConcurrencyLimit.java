package dev.lockstep.server.runtime.concurrent;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.wire.ApiException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;

/** Refuses asynchronous work while too much of its kind is unfinished. */
public final class ConcurrencyLimit {
  private final Semaphore permits;
  private final String what;

  /**
   * @param what names the work, in the plural
   */
  public ConcurrencyLimit(int limit, String what) {
    permits = new Semaphore(limit);
    this.what = what;
  }

  /** The work counts until it ends, even if the result is cancelled. */
  public <T> CompletableFuture<T> run(Callable<CompletableFuture<T>> work) {
    if (!permits.tryAcquire()) {
      return CompletableFuture.failedFuture(
          new ApiException(
              Reason.REASON_OVERLOADED,
              "Too many %s are under way at this node. Retry.".formatted(what)));
    }
    return Futures.attempt(work).whenComplete((value, failure) -> permits.release()).copy();
  }
}
