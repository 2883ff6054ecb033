package dev.lockstep.client.producer;

import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.RegisterProducerResponse;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.HedgedCall;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** The newest producer id, which partitions share until one of them refuses it. */
final class ProducerIds {
  /** Real ids are positive. */
  static final long NONE = 0;

  private final ClusterClient cluster;
  private final Executor sender;
  private final Runnable onRegistered;
  private long newest = NONE;
  private @Nullable HedgedCall<?, RegisterProducerResponse> registering;
  private @Nullable LockstepException lastFailure;

  ProducerIds(ClusterClient cluster, Executor sender, Runnable onRegistered) {
    this.cluster = cluster;
    this.sender = sender;
    this.onRegistered = onRegistered;
  }

  /** An id issued after the one given, or {@link #NONE} while one is being registered. */
  long newerThan(long refused) {
    if (newest > refused) {
      return newest;
    }
    if (registering == null) {
      register();
    }
    return NONE;
  }

  /** Partitions that have no id yet will get a new one. */
  void retireNewest() {
    newest = NONE;
  }

  /** Why there is no new id yet. */
  @Nullable LockstepException blockingError() {
    return lastFailure == null && registering != null ? registering.lastFailure() : lastFailure;
  }

  void close() {
    if (registering != null) {
      registering.cancel();
    }
  }

  private void register() {
    var call =
        cluster.ask(
            LogGrpc.getRegisterProducerMethod(),
            RegisterProducerRequest.getDefaultInstance(),
            null);
    registering = call;
    if (lastFailure != null && ErrorTranslator.isAccessDenied(lastFailure)) {
      // The right may have been granted since.
      lastFailure = null;
    }
    var unused =
        call.result()
            .whenCompleteAsync(
                (answer, failure) -> {
                  registering = null;
                  lastFailure = failure instanceof LockstepException known ? known : null;
                  if (lastFailure != null && lastFailure.isRetriable()) {
                    // The bare cause: whoever gives up on a batch adds how long it waited.
                    lastFailure = call.lastFailure();
                  }
                  if (answer != null) {
                    newest = answer.getProducerId();
                    onRegistered.run();
                  }
                },
                sender);
  }
}
