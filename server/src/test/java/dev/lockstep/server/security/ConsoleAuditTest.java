package dev.lockstep.server.security;

import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.CREATE;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.server.KeyedTopic.eventually;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSet;
import com.google.common.net.HostAndPort;
import com.google.protobuf.util.JsonFormat;
import dev.lockstep.api.v1.AbortTransactionRequest;
import dev.lockstep.api.v1.DescribeTransactionRequest;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.client.admin.AuditEvent;
import dev.lockstep.server.listener.http.Route;
import dev.lockstep.server.listener.http.console.Activity;
import dev.lockstep.server.listener.http.console.Console;
import dev.lockstep.server.runtime.config.CallerLimits;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Calls every route of the console, and looks for it in the audit log. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ConsoleAuditTest {
  private static final ImmutableMap<String, String> CHANGES =
      ImmutableMap.of(
          "/api/create-topic", "CreateTopic",
          "/api/alter-topic", "AlterTopic",
          "/api/add-partitions", "AddPartitions",
          "/api/reset-group", "ResetOffsets",
          "/api/abort-transaction", "AbortTransaction",
          "/api/transfer-leader", "TransferLeader",
          "/api/cancel-move", "CancelMove",
          "/api/verify", "Verify");

  /** They answer a caller that has any right at all, and leave out what it may not see. */
  private static final ImmutableSet<String> FOR_ANY_CALLER =
      ImmutableSet.of("/api/viewer", "/api/topics", "/api/groups", "/api/transactions");

  @AutoClose private final SecureCluster cluster = new SecureCluster(1, CallerLimits.DEFAULT);
  private final ConsoleClient browser = new ConsoleClient(cluster, cluster.anonymous());

  private final List<Route> calls =
      new Console("n1")
          .routes().stream()
              .filter(route -> route.kind() != Route.Kind.FILE)
              .filter(route -> route.kind() != Route.Kind.SIGN_IN)
              .toList();

  /** By path: a GET's query, or a POST's body. */
  private final Map<String, String> requests = new HashMap<>();

  private AuditTrail trail;

  @BeforeAll
  void createFixtures() throws IOException {
    cluster.nodes.createTopic("orders", 1, 1);
    var activity = new Activity(cluster.nodes);
    activity.commit("billing", "orders", 0);
    activity.beginTransaction("checkout", "orders", "unpaid");
    var open =
        TransactionsGrpc.newBlockingStub(cluster.nodes.channel("n1"))
            .describeTransaction(
                DescribeTransactionRequest.newBuilder().setTransactionalId("checkout").build())
            .getSummary()
            .getTransaction();
    requests.put(
        "/api/abort-transaction",
        JsonFormat.printer().print(AbortTransactionRequest.newBuilder().setTransaction(open)));
    List.of("topic", "partition", "record").forEach(view -> sample(view, "name=orders"));
    List.of("search", "cancel-move", "verify").forEach(call -> sample(call, "{'topic': 'orders'}"));
    sample("group", "name=billing");
    sample("transaction", "name=checkout");
    sample("reset-plan", "group=billing&topic=orders&offset=0");
    sample("key", "{'topic': 'orders', 'key': ''}");
    sample("create-topic", "{'name': 'refunds'}");
    sample("alter-topic", "{'name': 'orders', 'set': {'retention.ms': '86400000'}}");
    sample("add-partitions", "{'name': 'orders', 'partitions': 2}");
    sample("transfer-leader", "{'topic': 'orders', 'to': 'n1'}");
    sample(
        "reset-group",
        "{'group': 'billing', 'offsets': [{'position': {'topic': 'orders', 'topicId': '%s', 'offset': 0}}]}"
            .formatted(cluster.root.admin().describeTopic("orders").topic().id()));
  }

  private void sample(String call, String request) {
    requests.put("/api/" + call, request.replace('\'', '"'));
  }

  @BeforeEach
  void skipEarlierEvents() {
    trail = new AuditTrail(cluster.root.admin(), "n1");
  }

  @Test
  void everyCallWithAWrongTokenIsAFailedSignIn() throws Exception {
    for (Route route : calls) {
      call(route, "Authorization", "Bearer " + Tokens.create(""));

      assertThat(news()).contains(tuple("sign-in-failed", "", route.name()));
    }
  }

  @Test
  void soIsACertificateOfAnotherAuthority() {
    var forged =
        new ConsoleClient(
            cluster,
            new Authority()
                .client("owner")
                .writeTo(cluster.directory, "forged", cluster.authority));

    assertThatThrownBy(() -> forged.call("n1", "/api/viewer", "")).isInstanceOf(IOException.class);

    assertThat(news()).contains(tuple("sign-in-failed", "", "Connection"));
  }

  @Test
  void soIsPlainHttp() throws Exception {
    HostAndPort port = cluster.nodes.config("n1").http();
    try (var socket = new Socket(port.getHost(), port.getPort())) {
      socket.getOutputStream().write("GET /secret HTTP/1.1\r\n\r\n".getBytes(US_ASCII));

      eventually().until(() -> news().contains(tuple("sign-in-failed", "", "Connection")));
    }
  }

  @Test
  void soIsAJwtWhoseKeyTheNodeCannotLookUp() throws Exception {
    String forged =
        MockProvider.sign(MockProvider.newKey("unheard-of"), cluster.provider.claims("ada"));
    cluster.provider.down = true;
    try {
      HttpResponse<String> answer =
          browser.call("n1", "/api/groups", "", "Authorization", "Bearer " + forged);

      assertThat(answer.statusCode()).isEqualTo(503);
      assertThat(news()).contains(tuple("sign-in-failed", "", "GET /api/groups"));
    } finally {
      cluster.provider.down = false;
    }
  }

  @Test
  void aSignInIsRecordedFromItsFailureToTheUseOfItsEndedCookie() throws Exception {
    browser.call("n1", "/api/sign-in", "{\"token\": \"guess\"}");
    String cookie = browser.signIn("n1", cluster.admit("visitor", onCluster(ADMIN)).secret());
    browser.call("n1", "/api/sign-out", "{}", "Cookie", cookie);
    browser.call("n1", "/api/viewer", "", "Cookie", cookie);

    assertThat(news())
        .containsSubsequence(
            tuple("sign-in-failed", "", "POST /api/sign-in"),
            tuple("signed-in", "visitor", "POST /api/sign-in"),
            tuple("signed-out", "visitor", "POST /api/sign-out"),
            tuple("sign-in-failed", "", "GET /api/viewer"));
  }

  @Test
  void aSignInWithAJwtEndsAtItsExpiry() throws Exception {
    cluster.access().grant("oidc:ada", onCluster(ADMIN));
    // The node fetches its provider's keys in the background.
    String lasting = cluster.provider.jwt("ada", Duration.ofHours(1));
    eventually().until(() -> browser.trySignIn("n1", lasting).isPresent());
    // On a slow machine, a short one may expire before it arrives.
    Optional<String> signedIn = Optional.empty();
    for (int seconds = 2; signedIn.isEmpty() && seconds <= 32; seconds *= 2) {
      signedIn = browser.trySignIn("n1", cluster.provider.jwt("ada", Duration.ofSeconds(seconds)));
    }
    String cookie = signedIn.orElseThrow();

    eventually()
        .until(
            () ->
                browser.call("n1", "/api/topics", "", "Cookie", cookie).body().contains("expired"));

    assertThat(news())
        .contains(
            tuple("signed-in", "oidc:ada", "POST /api/sign-in"),
            tuple("sign-in-failed", "", "GET /api/topics"));
  }

  @Test
  void everyRefusalIsRecorded() throws Exception {
    String token = cluster.admit("outsider", onTopic(CREATE, "own")).secret();
    for (Route route : calls) {
      HttpResponse<String> answer = call(route, "Authorization", "Bearer " + token);

      if (FOR_ANY_CALLER.contains(route.path())) {
        assertThat(answer.body()).doesNotContain("orders", "billing", "checkout");
      } else {
        assertThat(answer.statusCode()).as(route.name()).isEqualTo(403);
        assertThat(news()).contains(tuple("refused", "outsider", route.name()));
      }
    }
  }

  @Test
  void everyChangeIsRecordedOnceAndNoOtherCallIs() throws Exception {
    String token = cluster.admit("operator", onCluster(ADMIN)).secret();
    for (Route route : calls) {
      HttpResponse<String> answer = call(route, "Authorization", "Bearer " + token);

      var recorded = assertThat(news()).as("%s: %s", route.name(), answer.body());
      if (route.kind() == Route.Kind.CHANGE) {
        recorded.containsExactly(tuple("changed", "operator", CHANGES.get(route.path())));
      } else {
        recorded.isEmpty();
      }
    }
  }

  private HttpResponse<String> call(Route route, String... headers) throws Exception {
    return route.method().equals("POST")
        ? browser.call("n1", route.path(), requests.getOrDefault(route.path(), "{}"), headers)
        : browser.call(
            "n1", route.path() + "?" + requests.getOrDefault(route.path(), ""), "", headers);
  }

  /** Without the counts of repeated events, which come at the end of any minute. */
  private List<Tuple> news() {
    return trail.news().stream()
        .filter(event -> event.count() <= 1)
        .filter(event -> event.protocol().equals("http") && event.source().equals("127.0.0.1"))
        .map(ConsoleAuditTest::summarize)
        .toList();
  }

  private static Tuple summarize(AuditEvent event) {
    return tuple(event.outcome(), event.caller(), event.action());
  }
}
