package dev.lockstep.client.routing;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ListenableFuture;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.Deadline;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A unary call that is safe to repeat, tried on one node after another until the client's timeout.
 * A slow node is not waited for: the next is asked as well, and the first answer wins.
 *
 * <p>Its state belongs to the cluster's timer thread.
 */
public final class HedgedCall<Q, A> {
  private static final Duration RETRY_BACKOFF = Duration.ofMillis(100);

  /** A live node may have forwarded the call to a frozen one, so no attempt waits for ever. */
  private static final int HEDGE_DELAYS_PER_ATTEMPT = 8;

  private final ClusterClient cluster;
  private final MethodDescriptor<Q, A> method;
  private final Q request;
  private final Duration hedgeDelay;
  private final @Nullable NodeConnection first;
  private final CompletableFuture<A> result = new CompletableFuture<>();
  private final Map<NodeConnection, Future<A>> unanswered = new HashMap<>();
  private final Set<NodeConnection> tried = new HashSet<>();
  private Duration attemptTimeout;
  private Future<?> nextAttempt = Futures.immediateVoidFuture();
  private boolean sawRefusal;
  private volatile boolean repeated;
  private volatile LockstepException lastFailure;

  HedgedCall(
      ClusterClient cluster,
      MethodDescriptor<Q, A> method,
      Q request,
      Duration hedgeDelay,
      @Nullable NodeConnection first) {
    this.cluster = cluster;
    this.method = method;
    this.request = request;
    this.hedgeDelay = hedgeDelay;
    this.first = first;
    this.lastFailure = ErrorTranslator.noResponse(cluster.nodes().candidates());
    this.attemptTimeout = hedgeDelay.multipliedBy(HEDGE_DELAYS_PER_ATTEMPT);
  }

  /** Completes on the timer thread, with the answer or a {@link LockstepException}. */
  public CompletableFuture<A> result() {
    return result;
  }

  /** Blocks for the answer. */
  public A await() {
    try {
      return result.get();
    } catch (InterruptedException e) {
      cancel();
      throw ErrorTranslator.interrupted();
    } catch (ExecutionException e) {
      // Thrown anew, so that the stack trace is the caller's.
      throw e.getCause() instanceof LockstepException known
          ? new LockstepException(known.reason(), known.getMessage())
          : new LockstepException(Reason.INTERNAL, e.toString());
    }
  }

  /** Blocks for a deletion. That a retry finds nothing to delete means that it has succeeded. */
  public void awaitDeletion(Reason notFound) {
    try {
      await();
    } catch (LockstepException e) {
      if (e.reason() != notFound || !repeated) {
        throw e;
      }
    }
  }

  /** Blocks for at most so long, for a call that is worth a try but whose failure is no fault. */
  public void tryFor(Duration time) {
    try {
      result.get(time.toNanos(), NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException | TimeoutException e) {
      // The caller has a way to go on without it.
    } finally {
      cancel();
    }
  }

  public void cancel() {
    result.completeExceptionally(ErrorTranslator.closed("client"));
  }

  /** Why there is no answer yet. */
  public LockstepException lastFailure() {
    return lastFailure;
  }

  /** Whether an attempt besides the one that answered may have taken effect. */
  public boolean wasRepeated() {
    return repeated;
  }

  void start(Duration timeLeft, Runnable whenDone) {
    Future<?> expiry = cluster.schedule(timeLeft, this::expire);
    var unused =
        result.whenCompleteAsync(
            (answer, failure) -> {
              expiry.cancel(false);
              nextAttempt.cancel(false);
              unanswered.values().forEach(attempt -> attempt.cancel(true));
              whenDone.run();
            },
            cluster.timer());
    cluster.timer().execute(this::attempt);
  }

  private void attempt() {
    if (result.isDone()) {
      return;
    }
    if (untried().isEmpty()) {
      tried.clear();
    }
    untried().ifPresent(this::ask);
    attemptAfter(hedgeDelay);
  }

  private Optional<NodeConnection> untried() {
    List<NodeConnection> others = cluster.nodes().candidates();
    return Stream.concat(Stream.ofNullable(first).filter(n -> !n.isUnreachable()), others.stream())
        .filter(node -> !tried.contains(node) && !unanswered.containsKey(node))
        .findFirst();
  }

  private void attemptAfter(Duration delay) {
    nextAttempt.cancel(false);
    nextAttempt = cluster.schedule(delay, this::attempt);
  }

  private void ask(NodeConnection node) {
    repeated |= !unanswered.isEmpty();
    tried.add(node);
    ListenableFuture<A> attempt =
        node.ask(method, request, Deadline.after(attemptTimeout.toNanos(), NANOSECONDS));
    unanswered.put(node, attempt);
    attempt.addListener(() -> ended(node, attempt), cluster.timer());
  }

  private void ended(NodeConnection node, Future<A> attempt) {
    if (result.isDone()) {
      return;
    }
    unanswered.remove(node);
    try {
      A answer = Futures.getDone(attempt);
      cluster.nodes().answered(node);
      result.complete(answer);
    } catch (ExecutionException e) {
      failed(node, e);
    }
  }

  private void failed(NodeConnection node, Throwable cause) {
    LockstepException failure = ErrorTranslator.of(node, cause);
    if (!failure.isRetriable()) {
      result.completeExceptionally(failure);
      return;
    }
    repeated = true;
    boolean refused = GrpcErrors.detailOf(cause).isPresent();
    if (Status.fromThrowable(cause).getCode() == Status.Code.DEADLINE_EXCEEDED) {
      attemptTimeout = attemptTimeout.plus(hedgeDelay.multipliedBy(HEDGE_DELAYS_PER_ATTEMPT));
    } else {
      node.setUnreachable(!refused);
    }
    // An error that a node has sent says more than a failed connection.
    if (refused || !sawRefusal) {
      lastFailure = failure;
    }
    sawRefusal |= refused;
    attemptAfter(untried().isPresent() ? Duration.ZERO : RETRY_BACKOFF);
  }

  private void expire() {
    result.completeExceptionally(
        ErrorTranslator.timedOut(cluster.timeout(), cluster.nodes().explain(lastFailure)));
  }
}
