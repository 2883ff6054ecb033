package dev.lockstep.server.listener.http;

import static java.net.HttpURLConnection.HTTP_BAD_METHOD;
import static java.net.HttpURLConnection.HTTP_INTERNAL_ERROR;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;

import com.sun.net.httpserver.HttpExchange;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The read-only pages of the HTTP port. Each has its own few places, and turns further callers
 * away, so that a slow page or a slow reader holds up neither another page nor a probe.
 */
public final class Endpoints {
  private static final Logger LOG = LoggerFactory.getLogger(Endpoints.class);

  /** A pair of Prometheus servers, and a person or two. */
  static final int PLACES_PER_PAGE = 4;

  private record Route(Endpoint page, Semaphore places) {}

  private final Map<String, Route> routes = new HashMap<>();

  /** Each map is from path to page. */
  public Endpoints(List<Map<String, Endpoint>> sites) {
    for (Map<String, Endpoint> site : sites) {
      site.forEach(
          (path, page) -> routes.put(path, new Route(page, new Semaphore(PLACES_PER_PAGE))));
    }
  }

  /** How many threads the pages can hold between them. */
  int maxThreads() {
    return routes.size() * PLACES_PER_PAGE;
  }

  void serve(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getPath();
    Route route = routes.get(path);
    if (route == null) {
      Response.text(HTTP_NOT_FOUND, "Try /, /metrics, /healthz or /readyz.").send(exchange);
    } else if (!List.of("GET", "HEAD").contains(exchange.getRequestMethod())) {
      exchange.getResponseHeaders().set("Allow", "GET, HEAD");
      Response.text(HTTP_BAD_METHOD, "This page is read-only. Use GET.").send(exchange);
    } else if (!route.places().tryAcquire()) {
      Response.text(HTTP_UNAVAILABLE, "Too many are asking for this page. Retry.").send(exchange);
    } else {
      try {
        render(path, route.page()).send(exchange);
      } finally {
        route.places().release();
      }
    }
  }

  private static Response render(String path, Endpoint page) {
    try {
      return page.render();
    } catch (IOException | RuntimeException e) {
      LOG.error("The page {} failed", path, e);
      return Response.text(HTTP_INTERNAL_ERROR, "The page failed. The node's log says why.");
    }
  }
}
