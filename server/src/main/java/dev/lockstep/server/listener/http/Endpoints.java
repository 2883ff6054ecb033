package dev.lockstep.server.listener.http;

import static java.net.HttpURLConnection.HTTP_BAD_METHOD;
import static java.net.HttpURLConnection.HTTP_INTERNAL_ERROR;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_UNAUTHORIZED;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;

import com.google.common.base.Strings;
import com.sun.net.httpserver.HttpExchange;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The routes of the HTTP port. Each serves a few callers at once and refuses the rest, so that a
 * slow route or a slow reader delays neither another route nor a probe.
 */
public final class Endpoints {
  private static final Logger LOG = LoggerFactory.getLogger(Endpoints.class);

  private record Entry(Route route, Semaphore permits) {}

  private final Map<String, Entry> byPath;
  private final AccessControl access;
  private final SiteGuard guard;

  /** Each route has a path of its own. */
  public Endpoints(List<Route> routes, AccessControl access, SiteGuard guard) {
    this.access = access;
    this.guard = guard;
    byPath =
        routes.stream()
            .collect(
                Collectors.toUnmodifiableMap(
                    Route::path,
                    route -> new Entry(route, new Semaphore(route.kind().maxCalls()))));
  }

  AccessControl access() {
    return access;
  }

  /** How many threads the routes can use between them. */
  int maxThreads() {
    return byPath.values().stream().mapToInt(entry -> entry.route().kind().maxCalls()).sum();
  }

  void serve(HttpExchange exchange) throws IOException {
    String path = Strings.nullToEmpty(exchange.getRequestURI().getPath());
    String method =
        exchange.getRequestMethod().equals("HEAD") ? "GET" : exchange.getRequestMethod();
    Entry entry =
        byPath.getOrDefault(path, byPath.get(path.substring(0, path.indexOf('/', 1) + 1) + "*"));
    if (entry == null) {
      Response.text(HTTP_NOT_FOUND, "Try /, /metrics, /healthz or /readyz.").send(exchange);
    } else if (!method.equals(entry.route().method())) {
      Response.text(HTTP_BAD_METHOD, "Use " + entry.route().method() + ".")
          .with("Allow", entry.route().method())
          .send(exchange);
    } else if (!entry.permits().tryAcquire()) {
      Response.text(HTTP_UNAVAILABLE, "Too many are asking for this page. Retry.").send(exchange);
    } else {
      try {
        answer(entry.route(), new Request(exchange, entry.route(), access)).send(exchange);
      } finally {
        entry.permits().release();
      }
    }
  }

  private Response answer(Route route, Request request) {
    try {
      guard.check(route, request);
      return route.handler().handle(request);
    } catch (IOException | RuntimeException failure) {
      if (Futures.cause(failure) instanceof ApiException refusal) {
        return refuse(route, refusal);
      }
      LOG.error("{} failed", route.name(), failure);
      return Response.text(HTTP_INTERNAL_ERROR, "The page failed. The node's log says why.");
    }
  }

  private static Response refuse(Route route, ApiException refusal) {
    Response response = Response.of(refusal);
    return response.status() == HTTP_UNAUTHORIZED
        ? response.with(
            "WWW-Authenticate", route.kind() == Route.Kind.PAGE ? PageAuth.CHALLENGE : "Bearer")
        : response;
  }
}
