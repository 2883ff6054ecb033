package dev.lockstep.server.http;

import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;

import com.google.common.net.HostAndPort;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.lockstep.server.flow.Threads;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.ExecutorService;
import java.util.function.BooleanSupplier;

/**
 * Serves {@code /healthz} (the node runs) and {@code /readyz} (it has joined its cluster), and
 * leaves every other path to the pages.
 */
public final class Probes implements AutoCloseable {
  /** Beyond those that the pages can hold. */
  private static final int PROBE_THREADS = 4;

  static {
    // In seconds. Without these, a caller that stops sending or reading holds a thread for ever.
    System.getProperties().putIfAbsent("sun.net.httpserver.maxReqTime", "10");
    System.getProperties().putIfAbsent("sun.net.httpserver.maxRspTime", "30");
  }

  private final HttpServer server;
  private final ExecutorService pool;

  public Probes(HostAndPort address, BooleanSupplier healthy, BooleanSupplier ready, Pages pages)
      throws IOException {
    pool = Threads.pool("http", PROBE_THREADS + pages.maxThreads());
    server = HttpServer.create(new InetSocketAddress(address.getHost(), address.getPort()), 0);
    server.setExecutor(pool);
    server.createContext(
        "/",
        exchange -> {
          switch (exchange.getRequestURI().getPath()) {
            case "/healthz" -> probe(exchange, healthy, "failed");
            case "/readyz" -> probe(exchange, ready, "not ready");
            default -> pages.serve(exchange);
          }
        });
    server.start();
  }

  private static void probe(HttpExchange exchange, BooleanSupplier check, String otherwise)
      throws IOException {
    boolean passed = check.getAsBoolean();
    Reply.text(passed ? HTTP_OK : HTTP_UNAVAILABLE, passed ? "ok" : otherwise).send(exchange);
  }

  @Override
  public void close() {
    server.stop(0);
    pool.shutdown();
  }
}
