package dev.lockstep.server.listener.grpc.admission;

import io.grpc.netty.shaded.io.netty.channel.Channel;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Connections beyond the limit that may be another node's. Without TLS only the first call tells,
 * and a node makes that at once. So a few are kept for a moment, and the oldest makes way.
 */
final class Probation {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private final int limit;
  private final Set<Channel> sockets = new LinkedHashSet<>();

  Probation(int limit) {
    this.limit = limit;
  }

  /** Closes the socket unless it has {@link #passed} in time. */
  void begin(Channel socket) {
    add(socket).ifPresent(SocketLimit::drop);
    Future<?> timer =
        socket
            .eventLoop()
            .schedule(
                () -> {
                  if (remove(socket)) {
                    SocketLimit.drop(socket);
                  }
                },
                TIMEOUT.toMillis(),
                TimeUnit.MILLISECONDS);
    var unused =
        socket
            .closeFuture()
            .addListener(
                closed -> {
                  timer.cancel(false);
                  remove(socket);
                });
  }

  void passed(Channel socket) {
    remove(socket);
  }

  private synchronized Optional<Channel> add(Channel socket) {
    sockets.add(socket);
    Channel oldest = sockets.iterator().next();
    return sockets.size() > limit && sockets.remove(oldest)
        ? Optional.of(oldest)
        : Optional.empty();
  }

  private synchronized boolean remove(Channel socket) {
    return sockets.remove(socket);
  }
}
