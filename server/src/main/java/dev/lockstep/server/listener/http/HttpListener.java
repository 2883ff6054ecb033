package dev.lockstep.server.listener.http;

import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;

import com.google.common.net.HostAndPort;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsServer;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.DescriptorBudget;
import dev.lockstep.server.runtime.config.ListenAddresses;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.AccessControl;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.function.BooleanSupplier;

/**
 * Serves {@code /healthz} (the node runs) and {@code /readyz} (it has joined its cluster) to
 * anyone, and passes the rest to its {@link Endpoints}.
 */
public final class HttpListener implements AutoCloseable {
  /** Beyond those that the pages can use. */
  private static final int PROBE_THREADS = 4;

  static {
    // In seconds. Without these, a caller that stops sending or reading holds a thread for ever.
    System.getProperties()
        .putIfAbsent("sun.net.httpserver.maxReqTime", "" + IoDeadline.OF_REQUEST.toSeconds());
    System.getProperties()
        .putIfAbsent("sun.net.httpserver.maxRspTime", "" + IoDeadline.OF_RESPONSE.toSeconds());
    // Headers and body are written apart, and the body would wait 40 ms for an acknowledgement.
    System.getProperties().putIfAbsent("sun.net.httpserver.nodelay", "true");
  }

  private final List<HttpServer> servers = new ArrayList<>();
  private final ExecutorService pool;

  public HttpListener(
      HostAndPort address,
      Optional<NodeTls> tls,
      BooleanSupplier healthy,
      BooleanSupplier ready,
      Endpoints pages)
      throws IOException {
    List<InetSocketAddress> sockets = ListenAddresses.of(address);
    // The JDK reads it once, and holds each server to it.
    int maxConnections = Math.max(1, DescriptorBudget.ofProcess().http() / sockets.size());
    System.getProperties()
        .putIfAbsent("jdk.httpserver.maxConnections", Integer.toString(maxConnections));
    pool = Threads.pool("http", PROBE_THREADS + pages.maxThreads());

    HttpHandler handler =
        exchange -> {
          IoDeadline.beforeHandler(exchange.getRequestHeaders());
          switch (exchange.getRequestURI().getPath()) {
            case "/healthz" -> probe(exchange, healthy, "failed");
            case "/readyz" -> probe(exchange, ready, "not ready");
            default -> pages.serve(exchange);
          }
        };
    try {
      for (InetSocketAddress socket : sockets) {
        HttpServer server =
            tls.isPresent()
                ? secured(socket, maxConnections, tls.get(), pages.access())
                : HttpServer.create(socket, /* backlog= */ maxConnections);
        servers.add(server);
        server.setExecutor(IoDeadline.around(pool));
        server.createContext("/", handler);
        server.start();
      }
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  private static HttpServer secured(
      InetSocketAddress socket, int backlog, NodeTls tls, AccessControl access) throws IOException {
    HttpsServer server = HttpsServer.create(socket, backlog);
    server.setHttpsConfigurator(new TlsConfigurator(tls, access));
    return server;
  }

  private static void probe(HttpExchange exchange, BooleanSupplier check, String otherwise)
      throws IOException {
    boolean passed = check.getAsBoolean();
    Response.text(passed ? HTTP_OK : HTTP_UNAVAILABLE, passed ? "ok" : otherwise).send(exchange);
  }

  @Override
  public void close() {
    servers.forEach(server -> server.stop(0));
    pool.shutdown();
  }
}
