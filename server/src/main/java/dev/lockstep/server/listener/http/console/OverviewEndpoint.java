package dev.lockstep.server.listener.http.console;

import static java.net.HttpURLConnection.HTTP_OK;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.protobuf.ByteString;
import com.google.protobuf.util.JsonFormat;
import dev.lockstep.internal.console.ClusterOverview;
import dev.lockstep.server.listener.http.Endpoint;
import dev.lockstep.server.listener.http.Response;
import dev.lockstep.server.security.Session;
import java.io.IOException;
import java.util.function.Function;

/** The cluster's state as JSON. */
final class OverviewEndpoint implements Endpoint {
  private static final JsonFormat.Printer JSON =
      JsonFormat.printer().omittingInsignificantWhitespace().includingDefaultValueFields();

  private final String node;
  private final Function<Session, ClusterOverview> source;

  /** The broker gives the same overview for a while, and a large one takes long to print. */
  private final Cache<ClusterOverview, ByteString> printed =
      CacheBuilder.newBuilder().weakKeys().maximumSize(1).build();

  OverviewEndpoint(String node, Function<Session, ClusterOverview> source) {
    this.node = node;
    this.source = source;
  }

  @Override
  public Response render(Session session) throws IOException {
    ClusterOverview overview = source.apply(session);
    ByteString json = printed.getIfPresent(overview);
    if (json == null) {
      json = ByteString.copyFromUtf8(JSON.print(overview.toBuilder().setNode(node)));
      printed.put(overview, json);
    }
    return new Response(HTTP_OK, "application/json", json);
  }
}
