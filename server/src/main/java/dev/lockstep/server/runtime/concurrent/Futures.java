package dev.lockstep.server.runtime.concurrent;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What {@link CompletableFuture} lacks. */
public final class Futures {
  private static final Logger LOG = LoggerFactory.getLogger(Futures.class);

  /** Exactly one argument is not null, unless the future's value is. */
  public interface Callback<T> {
    void accept(T value, @Nullable Throwable failure);
  }

  private Futures() {}

  /** Ends a chain: the callback gets the real cause, and a fault in it is logged, not lost. */
  public static <T> void onDone(CompletableFuture<T> future, Callback<T> callback) {
    var unused =
        future.whenComplete(
            (value, failure) -> {
              try {
                callback.accept(value, failure == null ? null : cause(failure));
              } catch (RuntimeException e) {
                LOG.error("A callback failed", e);
              }
            });
  }

  /** Starts a chain: what the first step throws fails the future like any later failure. */
  public static <T> CompletableFuture<T> attempt(Callable<CompletableFuture<T>> start) {
    try {
      return start.call();
    } catch (Exception e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  /** Starts a chain on the executor. */
  public static <T> CompletableFuture<T> attemptOn(
      Executor executor, Callable<CompletableFuture<T>> start) {
    return CompletableFuture.completedFuture(start).thenComposeAsync(Futures::attempt, executor);
  }

  /** Completes with the values, in order, once every future has one. */
  public static <T> CompletableFuture<List<T>> all(
      List<? extends CompletableFuture<? extends T>> futures) {
    return CompletableFuture.allOf(futures.toArray(CompletableFuture[]::new))
        .thenApply(done -> futures.stream().<T>map(CompletableFuture::join).toList());
  }

  public static Throwable cause(Throwable failure) {
    Throwable cause = failure.getCause();
    return failure instanceof CompletionException && cause != null ? cause : failure;
  }
}
