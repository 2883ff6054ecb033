package dev.lockstep.server.listener.http.console;

import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.io.Resources;
import com.google.protobuf.ByteString;
import com.google.protobuf.util.JsonFormat;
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
  private static final JsonFormat.Printer JSON =
      JsonFormat.printer().omittingInsignificantWhitespace().includingDefaultValueFields();

  private final String node;
  private volatile @Nullable Function<Session, ClusterOverview> source;

  /** The broker gives the same overview for a while, and a large one takes long to print. */
  private final Cache<ClusterOverview, ByteString> printed =
      CacheBuilder.newBuilder().weakKeys().maximumSize(1).build();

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
    this.source = source;
    return () -> this.source = null;
  }

  private Response state(Session session) throws IOException {
    Function<Session, ClusterOverview> shown = source;
    if (shown == null) {
      return Response.text(
          HTTP_UNAVAILABLE,
          "Node " + node + " is starting, or is waiting for a cluster. Its log says for what.");
    }
    ClusterOverview overview = shown.apply(session);
    ByteString json = printed.getIfPresent(overview);
    if (json == null) {
      json = ByteString.copyFromUtf8(JSON.print(overview.toBuilder().setNode(node)));
      printed.put(overview, json);
    }
    return new Response(HTTP_OK, "application/json", json);
  }

  private static Endpoint file(String name, String type) {
    return session ->
        new Response(
            HTTP_OK,
            type + "; charset=utf-8",
            ByteString.copyFrom(Resources.toByteArray(Resources.getResource(Console.class, name))));
  }
}
