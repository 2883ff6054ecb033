package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.CREATE;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.Right.WRITE;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onGroup;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.client.admin.AccessRule.onTransactionalId;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.listener.http.Route;
import dev.lockstep.server.listener.http.console.Console;
import dev.lockstep.server.node.metrics.Metrics;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.wire.GrpcErrors;
import dev.lockstep.wire.tls.TlsFiles;
import io.grpc.Channel;
import io.grpc.Status;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.reflection.v1.ServerReflectionRequest;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** Walks every call that the node's reflection lists, and every page that it serves. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class EveryCallTest {
  private static final String PROBES = "grpc.health.v1.Health/";
  private static final String REFLECTION = "grpc.reflection.";

  /** These answer a caller that has any right at all, and leave out what it may not have. */
  private static final Set<String> BY_PART =
      Set.of(
          "lockstep.v1.Log/ProduceStream",
          "lockstep.v1.Log/GetRoutes",
          "lockstep.v1.Admin/ListTopics",
          "lockstep.v1.Groups/ListGroups",
          "lockstep.v1.Transactions/ListTransactions");

  /** These reach only the cut whose id the caller was given. */
  private static final Set<String> BY_CUT_ID =
      Set.of(
          "lockstep.v1.Backup/FetchCutOffsets",
          "lockstep.v1.Backup/RenewCut",
          "lockstep.v1.Backup/ReleaseCut");

  /** What reading "orders", "prices", "billing" and the cluster allows. */
  private static final Set<String> FOR_READERS =
      Set.of(
          "Fetch",
          "Consume",
          "Get",
          "GetRestoreState",
          "TakeCut",
          "FetchCutOffsets",
          "RenewCut",
          "ReleaseCut",
          "ListTransactions",
          "DescribeTransaction",
          "GetOffset",
          "GetRoutes",
          "FetchOffsets",
          "ListGroups",
          "DescribeGroup",
          "ListTopics",
          "DescribeTopic",
          "ListMoves",
          "DescribeCluster");

  /** What writing to them, and as "checkout", allows. A member must also read its topics. */
  private static final Set<String> FOR_WRITERS =
      Set.of(
          "Produce",
          "ProduceStream",
          "RegisterProducer",
          "GetOffset",
          "GetRoutes",
          "LeaveGroup",
          "ListTransactions",
          "DescribeTransaction",
          "AbortTransaction",
          "FetchOffsets",
          "ListGroups",
          "DescribeGroup",
          "ListTopics",
          "DescribeTopic");

  @AutoClose private final SecureCluster cluster = new SecureCluster(1, CallerLimits.DEFAULT);
  private final Map<String, MessageLite> samples = new LinkedHashMap<>();
  private final List<String> pages = new ArrayList<>();
  private String ordersId;
  private long ownersProducer;
  private String ownersTokenId;

  @BeforeAll
  void createFixtures() throws IOException {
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
    ownersProducer = register(cluster.channel("n1", owner.secret()));

    samples.putAll(SampleRequests.on(ordersId, ownersProducer, ownersTokenId));
    for (String method : ReflectedCalls.of(cluster.nodes.channel("n1")).keySet()) {
      if (method.startsWith(REFLECTION)) {
        samples.put(method, ServerReflectionRequest.newBuilder().setListServices("").build());
      } else if (!method.startsWith(PROBES)) {
        assertThat(samples).as("Give the new call a request in SampleRequests").containsKey(method);
      }
    }
    new Console("n1")
        .routes().stream()
            .filter(route -> route.kind() == Route.Kind.PAGE)
            .forEach(route -> pages.add(route.path()));
    pages.addAll(
        new Metrics(cluster.nodes.config("n1"), InstantSource.system(), () -> true)
            .pages()
            .keySet());
  }

  @Test
  void withoutCredentials() throws Exception {
    assertAllRefused(cluster.channel("n1", cluster.anonymous()), REASON_UNAUTHENTICATED);
    assertPages(cluster.anonymous(), Optional.empty(), 401);
  }

  @Test
  void withAWrongToken() throws Exception {
    String real = cluster.admit("guessed", onCluster(ADMIN)).secret();
    String nearly = real.substring(0, real.length() - 1) + (real.endsWith("0") ? "1" : "0");
    for (String token : List.of(nearly, Tokens.create(""), "admin")) {
      assertAllRefused(cluster.channel("n1", token), REASON_UNAUTHENTICATED);
      assertPages(cluster.anonymous(), Optional.of("Bearer " + token), 401);
    }
  }

  @Test
  void withARevokedToken() throws Exception {
    NewToken token = cluster.admit("dismissed", onCluster(ADMIN));
    Channel channel = cluster.channel("n1", token.secret());
    assertThat(register(channel)).isPositive();
    cluster.access().revokeToken(token.id());

    assertAllRefused(channel, REASON_UNAUTHENTICATED);
    assertPages(cluster.anonymous(), Optional.of("Bearer " + token.secret()), 401);
  }

  @Test
  void withTheCertificateOfARemovedCaller() throws Exception {
    cluster.access().grant("retired", onCluster(ADMIN));
    TlsFiles files = cluster.certificateOf("retired");
    Channel channel = cluster.channel("n1", files);
    assertThat(register(channel)).isPositive();
    cluster.access().remove("retired");

    assertAllRefused(channel, REASON_PERMISSION_DENIED);
    assertPages(files, Optional.empty(), 403);
  }

  @Test
  void withAForeignOrExpiredCertificateOfAnAdministrator() {
    List<Object> before = state();
    for (var issued :
        List.of(
            new Authority().client("owner"),
            cluster.authority.client("owner", Authority.anHourAgo()))) {
      TlsFiles files = issued.writeTo(cluster.directory, "forged", cluster.authority);
      Channel channel = cluster.channel("n1", files);
      samples.forEach(
          (method, request) ->
              assertThat(
                      Status.fromThrowable(
                              catchThrowable(() -> ReflectedCalls.call(channel, method, request)))
                          .getCode())
                  .as(method)
                  .isEqualTo(Status.Code.UNAVAILABLE));
      pages.forEach(
          path ->
              assertThatThrownBy(() -> cluster.get("n1", path, files, Optional.empty()))
                  .isInstanceOf(IOException.class));
    }
    assertThat(state()).isEqualTo(before);
  }

  @Test
  void posingAsANodeThatForwards() {
    cluster.access().grant("poser", onTopic(READ, "other"));
    for (TlsFiles files : List.of(cluster.anonymous(), cluster.certificateOf("poser"))) {
      for (String name : List.of("owner", "(node)")) {
        assertAllRefused(
            SecureCluster.withHeader(cluster.channel("n1", files), "lockstep-forwarded", name),
            REASON_PERMISSION_DENIED);
      }
    }
  }

  @Test
  void withATokenThatHasNoRights() throws Exception {
    String token = cluster.admit("newcomer").secret();

    assertAllRefused(cluster.channel("n1", token), REASON_PERMISSION_DENIED);
    assertPages(cluster.anonymous(), Optional.of("Bearer " + token), 403);
  }

  @Test
  void withEveryRightOnOtherNames() throws Exception {
    String token =
        cluster
            .admit(
                "neighbour",
                onTopic(ADMIN, "order"),
                onTopic(ADMIN, "orders-").asPrefix(),
                onGroup(ADMIN, "orders").asPrefix(),
                onTopic(ADMIN, "billing"),
                onTransactionalId(ADMIN, "check"))
            .secret();
    Channel channel = cluster.channel("n1", token);
    Map<String, MessageLite> own = SampleRequests.on(ordersId, register(channel), ownersTokenId);

    assertRefused(
        channel,
        REASON_PERMISSION_DENIED,
        Maps.filterKeys(
            own,
            method ->
                !BY_PART.contains(method)
                    && !BY_CUT_ID.contains(method)
                    && !method.endsWith("/RegisterProducer")));
    List<Object> before = state();
    Function<String, ByteString> answer =
        name -> ReflectedCalls.call(channel, "lockstep.v1." + name, own.get("lockstep.v1." + name));
    assertThat(
            ProduceStreamResponse.parseFrom(answer.apply("Log/ProduceStream"))
                .getResults(0)
                .getError()
                .getReason())
        .isEqualTo(REASON_PERMISSION_DENIED);
    TopicRoute route = GetRoutesResponse.parseFrom(answer.apply("Log/GetRoutes")).getTopics(0);
    assertThat(route.getError().getReason()).isEqualTo(REASON_PERMISSION_DENIED);
    assertThat(route.getPartitionsList()).isEmpty();
    assertThat(answer.apply("Admin/ListTopics")).isEmpty();
    assertThat(answer.apply("Groups/ListGroups")).isEmpty();
    assertThat(state()).isEqualTo(before);
    assertPages(cluster.anonymous(), Optional.of("Bearer " + token), 403);
  }

  @Test
  void withALesserRightOnTheSameNames() {
    String reader =
        cluster
            .admit(
                "reader", onTopic(READ, "").asPrefix(), onGroup(READ, "billing"), onCluster(READ))
            .secret();
    String writer =
        cluster
            .admit(
                "writer",
                onTopic(WRITE, "").asPrefix(),
                onGroup(WRITE, "billing"),
                onTransactionalId(WRITE, "checkout"))
            .secret();

    assertRefused(
        cluster.channel("n1", reader),
        REASON_PERMISSION_DENIED,
        allBut(Sets.union(FOR_READERS, Set.of("ProduceStream"))));
    assertRefused(cluster.channel("n1", writer), REASON_PERMISSION_DENIED, allBut(FOR_WRITERS));
  }

  @Test
  void withTheRightToCreateAlone() {
    Channel channel =
        cluster.channel(
            "n1",
            cluster
                .admit("creator", onTopic(CREATE, "orders").asPrefix(), onTopic(CREATE, "prices"))
                .secret());
    var topics = AdminGrpc.newBlockingStub(channel);
    var named = CreateTopicRequest.newBuilder();

    topics.createTopic(named.setName("orders.new").build());

    assertThat(refusalOf(() -> topics.createTopic(named.setName("refunds").build())).getReason())
        .isEqualTo(REASON_PERMISSION_DENIED);
    assertRefused(
        channel,
        REASON_PERMISSION_DENIED,
        Maps.filterKeys(
            allBut(Set.of("CreateTopic")),
            method -> !BY_PART.contains(method) && !BY_CUT_ID.contains(method)));
    assertThat(topics.listTopics(ListTopicsRequest.getDefaultInstance()).getTopicsList()).isEmpty();
    cluster.root.admin().deleteTopic("orders.new");
  }

  @Test
  void theProbesAnswerAnyone() throws Exception {
    for (String method : ReflectedCalls.of(cluster.nodes.channel("n1")).keySet()) {
      if (method.equals(PROBES + "Check") || method.equals(PROBES + "Watch")) {
        ByteString answer =
            ReflectedCalls.call(
                cluster.channel("n1", cluster.anonymous()),
                method,
                HealthCheckRequest.getDefaultInstance());
        assertThat(HealthCheckResponse.parseFrom(answer).getStatus())
            .isEqualTo(HealthCheckResponse.ServingStatus.SERVING);
      }
    }
    for (String path : List.of("/healthz", "/readyz")) {
      eventually()
          .until(
              () ->
                  cluster.get("n1", path, cluster.anonymous(), Optional.empty()).statusCode()
                      == 200);
    }
  }

  @Test
  void whoeverMayReadTheClusterSeesEveryPage() throws Exception {
    String token = cluster.admit("watcher", onCluster(READ)).secret();
    String asPassword = Base64.getEncoder().encodeToString(("anyone:" + token).getBytes(UTF_8));

    assertPages(cluster.anonymous(), Optional.of("Bearer " + token), 200);
    assertPages(cluster.anonymous(), Optional.of("Basic " + asPassword), 200);
    assertPages(cluster.certificateOf("watcher"), Optional.empty(), 200);
  }

  /** Without this, the requests might be failing for being wrong. */
  @Test
  @Order(Integer.MAX_VALUE)
  void anAdministratorMayMakeEveryCall() {
    Channel channel =
        cluster.channel("n1", cluster.admit("administrator", onCluster(ADMIN)).secret());
    var failures = new TreeMap<String, Reason>();
    SampleRequests.on(ordersId, register(channel), ownersTokenId)
        .forEach(
            (method, request) -> {
              Throwable failure =
                  catchThrowable(() -> ReflectedCalls.call(channel, method, request));
              if (failure != null) {
                failures.put(method, GrpcErrors.detailOf(failure).orElseThrow().getReason());
              }
            });

    // A cluster's only node can be neither removed nor evicted, and no cut has the id given.
    assertThat(failures)
        .containsOnlyKeys(
            "lockstep.v1.Admin/DecommissionNode",
            "lockstep.v1.Admin/EvictNode",
            "lockstep.v1.Backup/FetchCutOffsets")
        .doesNotContainValue(REASON_PERMISSION_DENIED);
  }

  private Map<String, MessageLite> allBut(Set<String> allowed) {
    return Maps.filterKeys(
        samples,
        method ->
            !method.startsWith(REFLECTION)
                && !allowed.contains(method.substring(method.indexOf('/') + 1)));
  }

  private void assertAllRefused(Channel channel, Reason reason) {
    assertRefused(channel, reason, samples);
  }

  private void assertRefused(Channel channel, Reason reason, Map<String, MessageLite> requests) {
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

  private void assertPages(TlsFiles files, Optional<String> authorization, int status)
      throws Exception {
    for (String path : pages) {
      HttpResponse<String> page = cluster.get("n1", path, files, authorization);
      assertThat(page.statusCode()).as("%s: %s", path, page.body()).isEqualTo(status);
    }
  }

  private List<Object> state() {
    Admin admin = cluster.root.admin();
    return List.of(
        admin.listTopics(),
        Stream.of("orders", "orders.empty", "prices").map(cluster.nodes::describe).toList(),
        admin.groups().offsets("billing"),
        admin.groups().describe("billing").members(),
        admin.describeCluster().nodes().get(0).standing(),
        admin.access().list());
  }

  private static long register(Channel channel) {
    return LogGrpc.newBlockingStub(channel)
        .registerProducer(RegisterProducerRequest.getDefaultInstance())
        .getProducerId();
  }
}
