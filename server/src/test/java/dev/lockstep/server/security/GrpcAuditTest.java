package dev.lockstep.server.security;

import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.CREATE;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.server.PlainCalls.batch;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.ImmutableSet;
import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.AuditEvent;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.runtime.config.CallerLimits;
import io.grpc.Channel;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** Makes every call of the gRPC API, and looks for it in the audit log. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class GrpcAuditTest {
  /** Any other call is taken for a change, so a new one that is not audited fails the test. */
  private static final ImmutableSet<String> NO_CHANGE =
      ImmutableSet.of(
          "Produce",
          "ProduceStream",
          "RegisterProducer",
          "Fetch",
          "Consume",
          "GetOffset",
          "Get",
          "GetRoutes",
          "Heartbeat",
          "LeaveGroup",
          "FetchOffsets",
          "ListGroups",
          "DescribeGroup",
          "ClaimTransactionalId",
          "EndTransaction",
          "ListTransactions",
          "DescribeTransaction",
          "FetchCutOffsets",
          "RenewCut",
          "ReleaseCut",
          "GetRestoreState",
          "ListTopics",
          "DescribeTopic",
          "DescribeCluster",
          "ListMoves",
          "ListCallers",
          "ReadAuditLog");

  /** They leave out what the caller may not see, and refuse nothing. */
  private static final ImmutableSet<String> LISTS =
      ImmutableSet.of("ListTopics", "ListGroups", "ListTransactions");

  /** A cluster's only node cannot be removed, and nothing needs recovery. */
  private static final ImmutableSet<String> FAILING =
      ImmutableSet.of("DecommissionNode", "EvictNode", "Recover");

  @AutoClose private final SecureCluster cluster = new SecureCluster(1, CallerLimits.DEFAULT);
  private final Admin root = cluster.root.admin();
  private String ordersId;
  private NewToken owner;

  @BeforeAll
  void createFixtures() {
    ordersId = root.createTopic(NewTopic.named("orders")).id();
    root.createTopic(NewTopic.named("orders.empty"));
    cluster
        .nodes
        .admin("n1")
        .createTopic(
            CreateTopicRequest.newBuilder()
                .setName("prices")
                .putSettings("cleanup.policy", "compact")
                .build());
    cluster.nodes.log("n1").produce(batch("orders", "paid").build());
    root.groups().reset("billing", Map.of(new TopicPartition("orders", 0), 0L));
    owner = cluster.admit("owner", onCluster(ADMIN));
  }

  @Test
  void everyCallWithAWrongTokenIsAFailedSignIn() {
    String wrong = Tokens.create("");
    Channel channel = cluster.channel("n1", wrong);
    var trail = new AuditTrail(root, "n1");
    SampleRequests.on(ordersId, 1, owner.id())
        .forEach(
            (method, request) -> {
              assertThat(call(channel, method, request, trail))
                  .as(method)
                  .allSatisfy(event -> assertThat(event.toString()).doesNotContain(wrong))
                  .extracting(
                      AuditEvent::outcome,
                      AuditEvent::caller,
                      AuditEvent::source,
                      AuditEvent::protocol,
                      AuditEvent::action)
                  .contains(tuple("sign-in-failed", "", "127.0.0.1", "grpc", nameOf(method)));
            });
  }

  @Test
  void soIsACertificateOfAnotherAuthority() {
    var trail = new AuditTrail(root, "n1");
    Channel channel =
        cluster.channel(
            "n1",
            new Authority()
                .client("owner")
                .writeTo(cluster.directory, "forged", cluster.authority));
    assertThat(catchThrowable(() -> register(channel))).isNotNull();

    await()
        .atMost(LocalCluster.PATIENCE)
        .until(
            () ->
                trail.news().stream()
                    .anyMatch(
                        event ->
                            event.outcome().equals("sign-in-failed")
                                && event.source().equals("127.0.0.1")
                                && event.detail().contains("TLS")));
  }

  @Test
  void everyRefusalIsRecordedAlsoThatOfAPart() {
    Channel channel =
        cluster.channel("n1", cluster.admit("outsider", onTopic(CREATE, "own")).secret());
    var trail = new AuditTrail(root, "n1");
    SampleRequests.on(ordersId, 1, owner.id())
        .forEach(
            (method, request) -> {
              List<AuditEvent> events = call(channel, method, request, trail);
              if (!LISTS.contains(nameOf(method))) {
                assertThat(events)
                    .as(method)
                    .filteredOn(event -> event.detail().contains("outsider"))
                    .extracting(
                        AuditEvent::outcome,
                        AuditEvent::caller,
                        AuditEvent::source,
                        AuditEvent::action)
                    .contains(tuple("refused", "outsider", "127.0.0.1", nameOf(method)));
              }
            });
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void everyChangeIsRecordedOnceAndNoOtherCallIs() throws IOException {
    Channel channel = cluster.channel("n1", cluster.admit("operator", onCluster(ADMIN)).secret());
    Map<String, MessageLite> requests = SampleRequests.on(ordersId, register(channel), owner.id());
    // Without a plan it would only ask for one.
    requests.put(
        AdminGrpc.getRecoverMethod().getFullMethodName(),
        RecoverRequest.newBuilder().setPlanId("outdated").build());
    assertThat(ReflectedCalls.of(channel).keySet())
        .filteredOn(method -> method.startsWith("lockstep."))
        .isSubsetOf(requests.keySet());
    var trail = new AuditTrail(root, "n1");

    requests.forEach(
        (method, request) -> {
          String name = nameOf(method);
          var events =
              assertThat(call(channel, method, request, trail))
                  .as(method)
                  .filteredOn(event -> event.caller().equals("operator"))
                  .extracting(AuditEvent::outcome, AuditEvent::source, AuditEvent::action);
          if (NO_CHANGE.contains(name)) {
            events.isEmpty();
          } else {
            events.containsExactly(
                tuple(
                    FAILING.contains(name) ? "failed" : "changed",
                    "127.0.0.1",
                    name.replace("CommitOffsets", "ResetOffsets")));
          }
        });

    assertThat(root.audit().changes("n1", Instant.EPOCH))
        .noneMatch(event -> event.toString().contains("lst_"))
        .anyMatch(
            event -> event.action().equals("Trim") && event.request().contains("partition: 0"))
        .anyMatch(event -> event.detail().equals("result: RESULT_NOT_MOVING"))
        .anyMatch(
            event -> event.action().equals("CreateToken") && event.detail().contains(owner.id()))
        .anyMatch(
            event ->
                event
                    .request()
                    .matches("name: \"orders\" set . key: \"retention.ms\" value: \"86400000\" ."));
  }

  private static List<AuditEvent> call(
      Channel channel, String method, MessageLite request, AuditTrail trail) {
    var unused = catchThrowable(() -> ReflectedCalls.call(channel, method, request));
    return trail.news();
  }

  private static String nameOf(String method) {
    return method.substring(method.indexOf('/') + 1);
  }

  private static long register(Channel channel) {
    return LogGrpc.newBlockingStub(channel)
        .registerProducer(RegisterProducerRequest.getDefaultInstance())
        .getProducerId();
  }
}
