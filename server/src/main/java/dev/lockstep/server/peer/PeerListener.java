package dev.lockstep.server.peer;

import com.google.common.net.HostAndPort;
import dev.lockstep.server.flow.Threads;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The peer port. Each connection gets a thread: there are only a few for each peer. */
final class PeerListener implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(PeerListener.class);
  private static final int MAX_CONNECTIONS = 512;
  private static final long RETRY_NANOS = 100_000_000;

  interface Acceptor {
    void accept(Wire wire) throws IOException;
  }

  private final ServerSocket server = new ServerSocket();
  private final Acceptor acceptor;
  private final Semaphore room = new Semaphore(MAX_CONNECTIONS);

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
    Threads.start("peer-listener", this::listen);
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
        // Closed, or out of descriptors for now.
        LockSupport.parkNanos(RETRY_NANOS);
      }
    }
  }

  private void serve(Socket socket) {
    try (socket) {
      acceptor.accept(new Wire(socket));
    } catch (IOException e) {
      LOG.debug("Dropped a connection from {}: {}", socket.getRemoteSocketAddress(), e.toString());
    } finally {
      room.release();
    }
  }

  @Override
  public void close() throws IOException {
    server.close();
  }
}
