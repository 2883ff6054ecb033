package dev.lockstep.server.peer;

import com.google.common.base.Throwables;
import com.google.common.net.HostAndPort;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.server.flow.Rate;
import dev.lockstep.server.flow.Threads;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The peer port. Each connection gets a thread: there are only a few for each peer. */
final class PeerListener implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PeerListener.class);
  private static final int MAX_CONNECTIONS = 512;
  private static final long RETRY_NANOS = 100_000_000;

  interface Acceptor {
    void accept(Socket socket) throws IOException;
  }

  private final ServerSocket server = new ServerSocket();
  private final Acceptor acceptor;
  private final Semaphore room = new Semaphore(MAX_CONNECTIONS);

  /** A node that is refused dials again several times a second. */
  private final Rate complaints = new Rate(1, Duration.ofSeconds(30));

  private volatile @Nullable Thread listening;

  PeerListener(HostAndPort address, Acceptor acceptor) throws IOException {
    this.acceptor = acceptor;
    try {
      server.setReuseAddress(true);
      server.bind(new InetSocketAddress(address.getHost(), address.getPort()), MAX_CONNECTIONS);
    } catch (IOException e) {
      server.close();
      throw e;
    }
  }

  void start() {
    listening = Threads.start("peer-listener", this::listen);
  }

  private void listen() {
    while (!server.isClosed()) {
      try {
        Socket socket = server.accept();
        if (room.tryAcquire()) {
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

  private void serve(Socket socket) {
    try (socket) {
      acceptor.accept(socket);
    } catch (SSLException e) {
      if (complaints.tryTake()) {
        LOG.warn(
            "Refused a peer at {}: {}",
            socket.getInetAddress().getHostAddress(),
            Throwables.getRootCause(e).getMessage());
      }
    } catch (IOException e) {
      LOG.debug("Dropped a connection from {}: {}", socket.getRemoteSocketAddress(), e.toString());
    } finally {
      room.release();
    }
  }

  @Override
  public void close() throws IOException {
    server.close();
    // The kernel holds the port until the thread has left accept(), and a node may bind it again.
    Thread thread = listening;
    if (thread != null) {
      Uninterruptibles.joinUninterruptibly(thread);
    }
  }
}
