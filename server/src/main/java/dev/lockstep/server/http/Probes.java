package dev.lockstep.server.http;

import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.net.HostAndPort;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.lockstep.server.flow.Threads;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.ExecutorService;
import java.util.function.BooleanSupplier;

/** Serves {@code /healthz} (the node runs) and {@code /readyz} (it has joined its cluster). */
public final class Probes implements AutoCloseable {
  private final HttpServer server;
  private final ExecutorService pool = Threads.pool("http", 4);

  public Probes(HostAndPort address, BooleanSupplier healthy, BooleanSupplier ready)
      throws IOException {
    server = HttpServer.create(new InetSocketAddress(address.getHost(), address.getPort()), 0);
    server.setExecutor(pool);
    server.createContext(
        "/",
        exchange -> {
          switch (exchange.getRequestURI().getPath()) {
            case "/healthz" -> probe(exchange, healthy, "failed");
            case "/readyz" -> probe(exchange, ready, "not ready");
            default -> reply(exchange, HTTP_NOT_FOUND, "Try /healthz or /readyz.");
          }
        });
    server.start();
  }

  private static void probe(HttpExchange exchange, BooleanSupplier check, String otherwise)
      throws IOException {
    boolean passed = check.getAsBoolean();
    reply(exchange, passed ? HTTP_OK : HTTP_UNAVAILABLE, passed ? "ok" : otherwise);
  }

  private static void reply(HttpExchange exchange, int status, String text) throws IOException {
    try (exchange) {
      byte[] body = (text + "\n").getBytes(UTF_8);
      boolean head = exchange.getRequestMethod().equals("HEAD");
      exchange.getResponseHeaders().set("Content-Type", "text/plain; charset=utf-8");
      exchange.sendResponseHeaders(status, head ? -1 : body.length);
      if (!head) {
        exchange.getResponseBody().write(body);
      }
    }
  }

  @Override
  public void close() {
    server.stop(0);
    pool.shutdown();
  }
}
