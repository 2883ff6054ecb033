package dev.lockstep.server.transport;

import com.google.common.base.Throwables;
import com.google.common.net.HostAndPort;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.server.runtime.config.DescriptorBudget;
import dev.lockstep.server.runtime.config.ListenAddresses;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The peer port. Each connection gets a thread: there are only a few for each peer. */
final class PeerListener implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PeerListener.class);
  private static final int BACKLOG = 512;
  private static final long RETRY_NANOS = 100_000_000;

  interface Acceptor {
    void accept(Socket socket) throws IOException;
  }

  private final List<ServerSocket> servers = new ArrayList<>();
  private final Acceptor acceptor;
  private final Semaphore room = new Semaphore(DescriptorBudget.ofProcess().peer());

  /** Those that have sent no hello yet, the oldest first. */
  private final Queue<Socket> inHandshake = new ConcurrentLinkedQueue<>();

  /** A node that is refused dials again several times a second. */
  private final TokenBucket warnings = new TokenBucket(1, Duration.ofSeconds(30));

  private volatile List<Thread> listening = List.of();

  PeerListener(HostAndPort address, Acceptor acceptor) throws IOException {
    this.acceptor = acceptor;
    try {
      for (InetSocketAddress own : ListenAddresses.of(address)) {
        var server = new ServerSocket();
        servers.add(server);
        server.setReuseAddress(true);
        server.bind(own, BACKLOG);
      }
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  void start() {
    listening =
        servers.stream()
            .map(server -> Threads.start("peer-listener", () -> listen(server)))
            .toList();
  }

  /** From now on the connection does not make way for a newer one. */
  void handshakeDone(Socket socket) {
    inHandshake.remove(socket);
  }

  private void listen(ServerSocket server) {
    while (!server.isClosed()) {
      try {
        Socket socket = server.accept();
        if (room.tryAcquire() || makeRoom()) {
          inHandshake.add(socket);
          Threads.start("peer-in", () -> serve(socket));
        } else {
          socket.close();
        }
      } catch (IOException e) {
        if (!server.isClosed()) {
          // Out of descriptors for now.
          LockSupport.parkNanos(RETRY_NANOS);
        }
      }
    }
  }

  /** Silent sockets must not keep a peer out. */
  private boolean makeRoom() throws IOException {
    Socket oldest = inHandshake.poll();
    if (oldest == null) {
      return false;
    }
    oldest.close();
    return Uninterruptibles.tryAcquireUninterruptibly(room, Duration.ofSeconds(1));
  }

  private void serve(Socket socket) {
    try (socket) {
      acceptor.accept(socket);
    } catch (SSLException e) {
      if (warnings.tryTake()) {
        LOG.warn(
            "Refused a peer at {}: {}",
            socket.getInetAddress().getHostAddress(),
            Throwables.getRootCause(e).getMessage());
      }
    } catch (IOException e) {
      LOG.debug("Dropped a connection from {}: {}", socket.getRemoteSocketAddress(), e.toString());
    } finally {
      inHandshake.remove(socket);
      room.release();
    }
  }

  @Override
  public void close() throws IOException {
    for (ServerSocket server : servers) {
      server.close();
    }
    // The kernel holds the port until the thread has left accept(), and a node may bind it again.
    listening.forEach(Uninterruptibles::joinUninterruptibly);
  }
}
