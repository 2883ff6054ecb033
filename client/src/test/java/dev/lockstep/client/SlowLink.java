package dev.lockstep.client;

import static java.util.concurrent.Executors.newCachedThreadPool;

import com.google.common.util.concurrent.RateLimiter;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ExecutorService;

/** Relays connections to a port on loopback, at a limited rate in each direction. */
final class SlowLink implements AutoCloseable {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final ServerSocket entrance = new ServerSocket(0, 50, LOOPBACK);
  private final ExecutorService threads = newCachedThreadPool();
  private final int bytesPerSecond;
  private volatile int silencings;

  SlowLink(int targetPort, int bytesPerSecond) throws IOException {
    this.bytesPerSecond = bytesPerSecond;
    var unused = threads.submit(() -> accept(targetPort));
  }

  int port() {
    return entrance.getLocalPort();
  }

  /** They stay open, and lose all that is sent. New connections work. */
  synchronized void silenceOpenConnections() {
    silencings++;
  }

  private Void accept(int targetPort) throws IOException {
    while (true) {
      Socket near = entrance.accept();
      var far = new Socket(LOOPBACK, targetPort);
      var unusedOut = threads.submit(() -> relay(near, far));
      var unusedBack = threads.submit(() -> relay(far, near));
    }
  }

  private Void relay(Socket from, Socket to) throws IOException {
    RateLimiter rate = RateLimiter.create(bytesPerSecond);
    int before = silencings;
    var piece = new byte[4096];
    try (from;
        to) {
      for (int size; (size = from.getInputStream().read(piece)) > 0; ) {
        rate.acquire(size);
        if (silencings == before) {
          to.getOutputStream().write(piece, 0, size);
        }
      }
    }
    return null;
  }

  /** Open connections end when either side hangs up. */
  @Override
  public void close() throws IOException {
    entrance.close();
    threads.shutdown();
  }
}
