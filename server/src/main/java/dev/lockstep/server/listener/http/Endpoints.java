package dev.lockstep.server.listener.http;

import static java.net.HttpURLConnection.HTTP_BAD_METHOD;
import static java.net.HttpURLConnection.HTTP_INTERNAL_ERROR;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;

import com.sun.net.httpserver.HttpExchange;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The read-only pages of the HTTP port. Each serves a few callers at once and refuses the rest, so
 * that a slow page or a slow reader delays neither another page nor a probe.
 */
public final class Endpoints {
  private static final Logger LOG = LoggerFactory.getLogger(Endpoints.class);

  /** A pair of Prometheus servers, and a person or two. */
  static final int MAX_CALLS_PER_PAGE = 4;

  private record Route(Endpoint page, Semaphore permits) {}

  private final Map<String, Route> routes = new HashMap<>();

  /** Each map is from path to page. */
  public Endpoints(List<Map<String, Endpoint>> sites) {
    for (Map<String, Endpoint> site : sites) {
      site.forEach(
          (path, page) -> routes.put(path, new Route(page, new Semaphore(MAX_CALLS_PER_PAGE))));
    }
  }

  /** How many threads the pages can use between them. */
  int maxThreads() {
    return routes.size() * MAX_CALLS_PER_PAGE;
  }

  void serve(HttpExchange exchange, Session session) throws IOException {
    String path = exchange.getRequestURI().getPath();
    Route route = routes.get(path);
    if (route == null) {
      Response.text(HTTP_NOT_FOUND, "Try /, /metrics, /healthz or /readyz.").send(exchange);
    } else if (!List.of("GET", "HEAD").contains(exchange.getRequestMethod())) {
      exchange.getResponseHeaders().set("Allow", "GET, HEAD");
      Response.text(HTTP_BAD_METHOD, "This page is read-only. Use GET.").send(exchange);
    } else if (!route.permits().tryAcquire()) {
      Response.text(HTTP_UNAVAILABLE, "Too many are asking for this page. Retry.").send(exchange);
    } else {
      try {
        render(path, route.page(), session).send(exchange);
      } finally {
        route.permits().release();
      }
    }
  }

  private static Response render(String path, Endpoint page, Session session) {
    try {
      return page.render(session);
    } catch (ApiException refusal) {
      throw refusal;
    } catch (IOException | RuntimeException e) {
      LOG.error("The page {} failed", path, e);
      return Response.text(HTTP_INTERNAL_ERROR, "The page failed. The node's log says why.");
    }
  }
}
