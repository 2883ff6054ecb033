package dev.lockstep.server.transport;

import com.google.common.collect.Maps;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The answer or the failure of each of several calls that run at once. */
public record Answers<K, T>(Map<K, CompletableFuture<T>> calls) {
  private static final Logger LOG = LoggerFactory.getLogger(Answers.class);
  private static final TokenBucket WARNINGS = new TokenBucket(1, Duration.ofSeconds(10));

  public static <K, T> Answers<K, T> of(Iterable<K> keys, Function<K, CompletableFuture<T>> call) {
    var calls = new LinkedHashMap<K, CompletableFuture<T>>();
    keys.forEach(key -> calls.put(key, call.apply(key)));
    return new Answers<>(calls);
  }

  /** Waits for every call, and leaves out those that fail. */
  public CompletableFuture<Map<K, T>> successful() {
    calls.forEach((key, call) -> Futures.onDone(call, (answer, failure) -> logFault(key, failure)));
    return allEnded()
        .handle(
            (ended, failure) ->
                Maps.transformValues(
                    Maps.filterValues(calls, call -> !call.isCompletedExceptionally()),
                    CompletableFuture::join));
  }

  /** A node that is down, slow or refusing is routine. An unchecked exception is a fault here. */
  private static void logFault(Object key, @Nullable Throwable failure) {
    if (failure instanceof RuntimeException
        && !(failure instanceof ApiException || failure instanceof StateClosedException)
        && WARNINGS.tryTake()) {
      LOG.warn("The call for {} failed, and counts as unanswered", key, failure);
    }
  }

  /** Fails as soon as one call does, without waiting for the others. */
  public CompletableFuture<Map<K, T>> all() {
    CompletableFuture<Void> all = allEnded();
    for (CompletableFuture<T> call : calls.values()) {
      Futures.onDone(
          call,
          (answer, failure) -> {
            if (failure != null) {
              all.completeExceptionally(failure);
            }
          });
    }

    return all.thenApply(ended -> Maps.transformValues(calls, CompletableFuture::join));
  }

  public Set<K> pending() {
    return Maps.filterValues(calls, call -> !call.isDone()).keySet();
  }

  private CompletableFuture<Void> allEnded() {
    return CompletableFuture.allOf(calls.values().toArray(CompletableFuture[]::new));
  }
}
