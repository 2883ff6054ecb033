package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.CREATE;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.Right.WRITE;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onGroup;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.client.admin.AccessRule.onTransactionalId;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.Channel;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Which calls and pages each right opens. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class RightsOfEveryCallCases extends WithEveryCall {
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
}
