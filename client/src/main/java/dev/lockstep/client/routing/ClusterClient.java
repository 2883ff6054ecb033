package dev.lockstep.client.routing;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.lockstep.api.v1.GetRoutesRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.client.errors.LockstepException;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What one client's producers, consumers and admin share: connections, routes and a timer. */
public final class ClusterClient {
  /** How long a node may leave a quick call unanswered before others are called too. */
  public static final Duration HEDGE_DELAY = Duration.ofMillis(250);

  /** The same, for a call that waits for a commit and perhaps for elections. */
  private static final Duration ADMIN_HEDGE_DELAY = Duration.ofSeconds(5);

  private static final Duration RETRY_PAUSE = Duration.ofMillis(50);

  private final Duration timeout;
  private final NodeConnections nodes;
  private final Routes routes = new Routes(this);
  private final Set<HedgedCall<?, ?>> calls = ConcurrentHashMap.newKeySet();
  private final Set<Runnable> closeActions = ConcurrentHashMap.newKeySet();
  private final ScheduledThreadPoolExecutor timer =
      new ScheduledThreadPoolExecutor(
          1,
          new ThreadFactoryBuilder().setNameFormat("lockstep-timer").setDaemon(true).build(),
          new ThreadPoolExecutor.DiscardPolicy());
  private volatile boolean closed;

  public ClusterClient(List<String> servers, Duration timeout, Credentials credentials) {
    this.timeout = timeout;
    this.nodes = new NodeConnections(servers, credentials);
    timer.setRemoveOnCancelPolicy(true);
    routes.refreshPeriodically();
    if (credentials.tls().isPresent()) {
      var unused = timer.scheduleWithFixedDelay(credentials::refresh, 1, 1, TimeUnit.SECONDS);
    }
  }

  public Duration timeout() {
    return timeout;
  }

  public Routes routes() {
    return routes;
  }

  /** Null unless routes have given the address of a node with that name. */
  public @Nullable NodeConnection nodeNamed(String name) {
    return nodes.named(name);
  }

  /** Starts a call that any node answers quickly, beginning with the node given, if any. */
  public <Q, A> HedgedCall<Q, A> ask(
      MethodDescriptor<Q, A> method, Q request, @Nullable NodeConnection first) {
    return ask(method, request, first, HEDGE_DELAY);
  }

  /** The same, for a call that takes longer or is expensive to repeat. */
  public <Q, A> HedgedCall<Q, A> ask(
      MethodDescriptor<Q, A> method,
      Q request,
      @Nullable NodeConnection first,
      Duration hedgeDelay) {
    return start(new HedgedCall<>(this, method, request, hedgeDelay, first), timeout);
  }

  /**
   * Starts a call that may take a while. It first blocks to find a node that answers, so that a
   * change is not left waiting in a frozen node, to take effect long after.
   */
  public <Q, A> HedgedCall<Q, A> askLiveNode(
      MethodDescriptor<Q, A> method, Q request, Duration hedgeDelay) {
    long began = System.nanoTime();
    routes.learn(
        ask(LogGrpc.getGetRoutesMethod(), GetRoutesRequest.getDefaultInstance(), null).await());
    Duration timeLeft = timeout.minusNanos(System.nanoTime() - began);
    return start(new HedgedCall<>(this, method, request, hedgeDelay, null), timeLeft);
  }

  /** The same, with the hedge delay that suits most administrative calls. */
  public <Q, A> HedgedCall<Q, A> askLiveNode(MethodDescriptor<Q, A> method, Q request) {
    return askLiveNode(method, request, ADMIN_HEDGE_DELAY);
  }

  /** Makes such a call, and blocks for its answer. */
  public <Q, A> A call(MethodDescriptor<Q, A> method, Q request) {
    return askLiveNode(method, request).await();
  }

  private <Q, A> HedgedCall<Q, A> start(HedgedCall<Q, A> call, Duration timeLeft) {
    calls.add(call);
    call.start(timeLeft, () -> calls.remove(call));
    if (closed) {
      call.cancel();
    }
    return call;
  }

  /** Runs a task that never blocks on the timer thread, unless the client is closed first. */
  public Future<?> schedule(Duration delay, Runnable task) {
    return timer.schedule(task, NANOSECONDS.convert(delay), NANOSECONDS);
  }

  /** Blocks the caller between two attempts, while the topic's routes are asked for again. */
  public void pauseForRoutes(String topic) {
    routes.requestRefresh(topic);
    pause(RETRY_PAUSE);
  }

  /** Blocks the caller for a moment, and fails if the client is closed by then. */
  public void pause(Duration time) {
    try {
      NANOSECONDS.sleep(time.toNanos());
    } catch (InterruptedException e) {
      throw ErrorTranslator.interrupted();
    }
    checkOpen();
  }

  /** Has the action run when the client closes, while the connections still work. */
  public void onClose(Runnable action) {
    checkOpen();
    closeActions.add(action);
  }

  public void removeOnClose(Runnable action) {
    closeActions.remove(action);
  }

  public void close() {
    for (Runnable action : closeActions) {
      try {
        action.run();
      } catch (LockstepException interrupted) {
        // The thread's flag and the records' futures tell of it, and the rest must still close.
      }
    }
    closed = true;
    calls.forEach(HedgedCall::cancel);
    routes.wakeLookUps();
    timer.shutdownNow();
    nodes.close();
  }

  void checkOpen() {
    if (closed) {
      throw ErrorTranslator.closed("client");
    }
  }

  NodeConnections nodes() {
    return nodes;
  }

  Executor timer() {
    return timer;
  }
}
