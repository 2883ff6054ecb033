package dev.lockstep.server.listener.kafka.api;

import com.google.common.collect.Multimaps;
import dev.lockstep.server.listener.kafka.api.KafkaErrors.Scope;
import dev.lockstep.server.runtime.concurrent.Futures;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.protocol.Errors;

/** The answers to the parts of a request, each of which fails by itself. */
final class Parts {
  /** Puts an error in a part's answer. */
  interface Refusal {
    void set(short code, String message);
  }

  private final Scope scope;
  private final List<CompletableFuture<?>> parts = new ArrayList<>();

  Parts(Scope scope) {
    this.scope = scope;
  }

  void add(Callable<CompletableFuture<Void>> work, Refusal refusal) {
    parts.add(
        Futures.attempt(work)
            .exceptionally(
                failure -> {
                  refusal.set(
                      KafkaErrors.of(failure, scope).code(), KafkaErrors.messageOf(failure));
                  return null;
                }));
  }

  <R> CompletableFuture<R> thenRespond(R response) {
    return Futures.all(parts).thenApply(all -> response);
  }

  /** The parts by their keys, in the order of the request. */
  static <K, P> Map<K, List<P>> byKey(Iterable<P> parts, Function<P, K> key) {
    return Multimaps.asMap(Multimaps.index(parts, key::apply));
  }

  /** Changes that name the same thing may contradict each other, so none of them is made. */
  static <P> P only(List<P> parts) {
    if (parts.size() > 1) {
      throw Errors.INVALID_REQUEST.exception("The request names it more than once.");
    }
    return parts.get(0);
  }
}
