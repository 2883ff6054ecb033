package dev.lockstep.server.listener.http.console;

import static java.net.HttpURLConnection.HTTP_OK;

import com.google.common.base.Suppliers;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.StringValue;
import com.google.protobuf.util.JsonFormat;
import dev.lockstep.api.v1.DescribeTopicResponse;
import dev.lockstep.server.listener.grpc.Overview;
import dev.lockstep.server.listener.http.Endpoint;
import dev.lockstep.server.listener.http.Response;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.StringJoiner;
import java.util.function.Supplier;

/** The cluster's state as JSON. However many browsers ask, they share one survey at a time. */
final class OverviewEndpoint implements Endpoint {
  private static final Duration REUSE = Duration.ofSeconds(1);

  private final String node;
  private final Supplier<Response> latest;

  OverviewEndpoint(String node, Supplier<Overview> source) {
    this.node = node;
    latest = Suppliers.memoizeWithExpiration(() -> reply(source.get()), REUSE);
  }

  @Override
  public Response render() {
    return latest.get();
  }

  private Response reply(Overview overview) {
    try {
      return new Response(HTTP_OK, "application/json", ByteString.copyFromUtf8(toJson(overview)));
    } catch (InvalidProtocolBufferException e) {
      throw new UncheckedIOException(e);
    }
  }

  private String toJson(Overview overview) throws InvalidProtocolBufferException {
    JsonFormat.Printer json =
        JsonFormat.printer().omittingInsignificantWhitespace().includingDefaultValueFields();
    var topics = new StringJoiner(",", "[", "]");
    for (DescribeTopicResponse topic : overview.topics()) {
      topics.add(json.print(topic));
    }
    // The troubled partitions are all among the topics.
    return "{\"node\":%s,\"cluster\":%s,\"topics\":%s,\"consumers\":%s}"
        .formatted(
            json.print(StringValue.of(node)),
            json.print(overview.cluster().toBuilder().clearTroubled()),
            topics,
            json.print(overview.groups()));
  }
}
