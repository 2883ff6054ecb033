package dev.lockstep.server.listener.http.console;

import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;

import com.google.common.io.Resources;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.console.ClusterOverview;
import dev.lockstep.server.listener.http.Endpoint;
import dev.lockstep.server.listener.http.Response;
import dev.lockstep.server.security.Session;
import java.io.IOException;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Fixed files, and one document of the cluster's state that their script fetches and draws. */
public final class Console {
  private final String node;
  private volatile @Nullable OverviewEndpoint overview;

  public Console(String node) {
    this.node = node;
  }

  public Map<String, Endpoint> pages() {
    return Map.of(
        "/", file("index.html", "text/html"),
        "/console.css", file("console.css", "text/css"),
        "/console.js", file("console.js", "text/javascript"),
        "/console.json", this::state);
  }

  /** Shows what the source says until the result is closed. */
  public AutoCloseable show(Function<Session, ClusterOverview> source) {
    overview = new OverviewEndpoint(node, source);
    return () -> overview = null;
  }

  private Response state(Session session) throws IOException {
    Endpoint page = overview;
    return page != null
        ? page.render(session)
        : Response.text(
            HTTP_UNAVAILABLE,
            "Node " + node + " is starting, or is waiting for a cluster. Its log says for what.");
  }

  private static Endpoint file(String name, String type) {
    return session ->
        new Response(
            HTTP_OK,
            type + "; charset=utf-8",
            ByteString.copyFrom(Resources.toByteArray(Resources.getResource(Console.class, name))));
  }
}
