package dev.lockstep.server.listener.http;

import com.sun.net.httpserver.Headers;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Interrupts a thread that waits too long for its connection, which closes that. With TLS the JDK's
 * own timeouts cannot: they wait for a stalled write to end, and the whole port waits with them.
 */
final class IoDeadline {
  static final Duration OF_REQUEST = Duration.ofSeconds(10);
  static final Duration OF_RESPONSE = Duration.ofSeconds(30);

  private static final ThreadLocal<IoDeadline> OF_THREAD = ThreadLocal.withInitial(IoDeadline::new);

  private final Thread thread = Thread.currentThread();
  private @Nullable CompletableFuture<Boolean> timer;
  private long arrivedNanos;
  private long handledNanos;
  private boolean bodyUnread;

  private IoDeadline() {}

  /** For the server's tasks, each of which is one exchange. */
  static Executor around(Executor pool) {
    return exchange -> {
      long arrivedNanos = System.nanoTime();
      pool.execute(() -> OF_THREAD.get().run(exchange, arrivedNanos));
    };
  }

  private void run(Runnable exchange, long arrived) {
    arrivedNanos = arrived;
    start(OF_REQUEST, arrived);
    try {
      exchange.run();
    } finally {
      stop();
    }
  }

  /** A handler is never interrupted, since that would close any file that it is reading. */
  static void beforeHandler(Headers request) {
    IoDeadline deadline = OF_THREAD.get();
    deadline.stop();
    deadline.handledNanos = System.nanoTime();
    String length = request.getFirst("Content-Length");
    deadline.bodyUnread =
        request.containsKey("Transfer-Encoding") || !(length == null || length.equals("0"));
  }

  static void afterBody() {
    OF_THREAD.get().bodyUnread = false;
  }

  static boolean isBodyUnread() {
    return OF_THREAD.get().bodyUnread;
  }

  /** As for the JDK, the handler's time counts, and a request lasts until its body is read. */
  static void beforeResponse() {
    IoDeadline deadline = OF_THREAD.get();
    if (deadline.bodyUnread) {
      deadline.start(OF_REQUEST, deadline.arrivedNanos);
    } else {
      deadline.start(OF_RESPONSE, deadline.handledNanos);
    }
  }

  private synchronized void start(Duration timeout, long sinceNanos) {
    stop();
    CompletableFuture<Boolean> started =
        Scheduler.after(timeout.minusNanos(System.nanoTime() - sinceNanos));
    timer = started;
    var unused = started.thenRun(() -> expire(started));
  }

  @SuppressWarnings("ReferenceEquality")
  private synchronized void expire(CompletableFuture<Boolean> due) {
    if (timer == due) {
      thread.interrupt();
    }
  }

  private synchronized void stop() {
    if (timer != null) {
      timer.cancel(false);
      timer = null;
    }
    Thread.interrupted();
  }
}
