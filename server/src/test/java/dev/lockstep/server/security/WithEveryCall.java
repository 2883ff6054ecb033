package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.listener.http.Route;
import dev.lockstep.server.listener.http.console.Console;
import dev.lockstep.server.node.metrics.Metrics;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.wire.tls.TlsFiles;
import io.grpc.Channel;
import io.grpc.reflection.v1.ServerReflectionRequest;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The node that the cases of {@link EveryCallTest} share, with a request for each of its calls. */
abstract class WithEveryCall {
  static final String PROBES = "grpc.health.v1.Health/";
  static final String REFLECTION = "grpc.reflection.";

  static SecureCluster cluster;
  static Map<String, MessageLite> samples;
  static List<String> pages;
  static String ordersId;
  static String ownersTokenId;

  static void start() throws IOException {
    cluster = new SecureCluster(1, CallerLimits.DEFAULT);
    Admin admin = cluster.root.admin();
    ordersId = admin.createTopic(NewTopic.named("orders")).id();
    admin.createTopic(NewTopic.named("orders.empty"));
    cluster
        .nodes
        .admin("n1")
        .createTopic(
            CreateTopicRequest.newBuilder()
                .setName("prices")
                .putSettings("cleanup.policy", "compact")
                .build());
    cluster.nodes.log("n1").produce(batch("orders", "paid").build());
    admin.groups().reset("billing", Map.of(new TopicPartition("orders", 0), 0L));
    NewToken owner = cluster.admit("owner", onCluster(ADMIN));
    ownersTokenId = owner.id();
    long ownersProducer = register(cluster.channel("n1", owner.secret()));

    samples = new LinkedHashMap<>(SampleRequests.on(ordersId, ownersProducer, ownersTokenId));
    for (String method : ReflectedCalls.of(cluster.nodes.channel("n1")).keySet()) {
      if (method.startsWith(REFLECTION)) {
        samples.put(method, ServerReflectionRequest.newBuilder().setListServices("").build());
      } else if (!method.startsWith(PROBES)) {
        assertThat(samples).as("Give the new call a request in SampleRequests").containsKey(method);
      }
    }
    pages = new ArrayList<>();
    new Console("n1")
        .routes().stream()
            .filter(route -> route.kind() == Route.Kind.PAGE)
            .forEach(route -> pages.add(route.path()));
    pages.addAll(
        new Metrics(cluster.nodes.config("n1"), InstantSource.system(), () -> true)
            .pages()
            .keySet());
  }

  static void assertAllRefused(Channel channel, Reason reason) {
    assertRefused(channel, reason, samples);
  }

  static void assertRefused(Channel channel, Reason reason, Map<String, MessageLite> requests) {
    List<Object> before = state();
    assertThat(requests)
        .isNotEmpty()
        .allSatisfy(
            (method, request) ->
                assertThat(refusalOf(() -> ReflectedCalls.call(channel, method, request)))
                    .as(method)
                    .returns(reason, ErrorDetail::getReason)
                    .returns(OUTCOME_NOT_WRITTEN, ErrorDetail::getOutcome));
    assertThat(state()).isEqualTo(before);
  }

  static void assertPages(TlsFiles files, Optional<String> authorization, int status)
      throws Exception {
    for (String path : pages) {
      HttpResponse<String> page = cluster.get("n1", path, files, authorization);
      assertThat(page.statusCode()).as("%s: %s", path, page.body()).isEqualTo(status);
    }
  }

  static List<Object> state() {
    Admin admin = cluster.root.admin();
    return List.of(
        admin.listTopics(),
        Stream.of("orders", "orders.empty", "prices").map(cluster.nodes::describe).toList(),
        admin.groups().offsets("billing"),
        admin.groups().describe("billing").members(),
        admin.describeCluster().nodes().get(0).standing(),
        admin.access().list());
  }

  static long register(Channel channel) {
    return LogGrpc.newBlockingStub(channel)
        .registerProducer(RegisterProducerRequest.getDefaultInstance())
        .getProducerId();
  }
}
