package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_SETTING;
import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_NODES;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_TOPIC_EXISTS;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.values;
import static io.grpc.Status.Code.ALREADY_EXISTS;
import static io.grpc.Status.Code.FAILED_PRECONDITION;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static io.grpc.Status.Code.NOT_FOUND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.ListTopicsRequest;
import dev.lockstep.api.v1.ListTopicsResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.server.OnThreeNodes;
import dev.lockstep.wire.Limits;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse;
import io.grpc.health.v1.HealthGrpc;
import io.grpc.reflection.v1.ServerReflectionGrpc;
import io.grpc.reflection.v1.ServerReflectionRequest;
import io.grpc.reflection.v1.ServerReflectionResponse;
import io.grpc.reflection.v1.ServiceResponse;
import java.util.List;
import org.junit.jupiter.api.Test;

class AdminApiTest extends OnThreeNodes {
  @Test
  void aTopicLivesItsWholeLifeThroughEachNode() {
    for (String node : cluster.names()) {
      var admin = cluster.admin(node);
      var log = cluster.log(node);
      Topic created = admin.createTopic(named("life").setRequestId("once").build()).getTopic();
      assertThat(admin.createTopic(named("life").setRequestId("once").build()).getTopic())
          .isEqualTo(created);
      assertRefused(
          ALREADY_EXISTS, REASON_TOPIC_EXISTS, () -> admin.createTopic(named("life").build()));
      assertThat(admin.listTopics(ListTopicsRequest.getDefaultInstance()).getTopicsList())
          .contains(created);
      assertThat(log.produce(batch("life", node).build()).getBaseOffset()).isZero();

      var alter = AlterTopicRequest.newBuilder().setName("life");
      assertThat(
              admin
                  .alterTopic(alter.clone().putSet("retention.ms", " 5").build())
                  .getTopic()
                  .getSettingsMap())
          .containsEntry("retention.ms", "5");
      assertThat(admin.alterTopic(alter.addReset("retention.ms").build()).getTopic())
          .isEqualTo(created);
      var grow = AddPartitionsRequest.newBuilder().setName("life");
      admin.addPartitions(grow.setPartitions(2).build());
      assertRefused(
          INVALID_ARGUMENT,
          REASON_INVALID_REQUEST,
          () -> admin.addPartitions(grow.setPartitions(1).build()));
      assertThat(log.produce(batch("life", node).setPartition(1).build()).getBaseOffset()).isZero();
      assertThat(
              admin
                  .describeTopic(DescribeTopicRequest.newBuilder().setName("life").build())
                  .getPartitionsList())
          .map(PartitionStatus::getEndOffset)
          .containsExactly(1L, 1L);

      var delete = DeleteTopicRequest.newBuilder().setName("life");
      assertRefused(
          NOT_FOUND,
          REASON_UNKNOWN_TOPIC,
          () -> admin.deleteTopic(delete.setTopicId("another").build()));
      admin.deleteTopic(delete.setTopicId(created.getId()).build());
      assertRefused(
          NOT_FOUND, REASON_UNKNOWN_TOPIC, () -> log.produce(batch("life", node).build()));
    }
  }

  @Test
  void badTopicsAreRefusedAndNothingIsCreated() {
    var admin = cluster.admin("n2");
    admin.createTopic(named("a".repeat(Limits.MAX_TOPIC_NAME_LENGTH)).build());
    ListTopicsResponse before = admin.listTopics(ListTopicsRequest.getDefaultInstance());

    for (String name :
        List.of("", ".", "..", "a/b", "a\n", "a".repeat(Limits.MAX_TOPIC_NAME_LENGTH + 1))) {
      assertInvalid(REASON_INVALID_REQUEST, named(name));
    }
    assertInvalid(REASON_INVALID_REQUEST, named("bad").setPartitions(0));
    assertInvalid(
        REASON_TOO_LARGE, named("bad").setPartitions(Limits.MAX_PARTITIONS_PER_TOPIC + 1));
    assertInvalid(REASON_TOO_LARGE, named("bad").setReplicas(Limits.MAX_REPLICAS + 1));
    assertInvalid(
        REASON_INVALID_SETTING,
        named("bad").putSettings("max.message.bytes", "" + (Limits.MAX_BATCH_BYTES + 1)));
    assertThat(
            assertInvalid(REASON_INVALID_SETTING, named("bad").putSettings("colour", "red"))
                .getMessage())
        .contains("\"colour\"");
    assertRefused(
        FAILED_PRECONDITION,
        REASON_NOT_ENOUGH_NODES,
        () -> admin.createTopic(named("bad").setReplicas(4).build()));

    assertThat(admin.listTopics(ListTopicsRequest.getDefaultInstance())).isEqualTo(before);
  }

  @Test
  void leadershipMovesToEachReplicaInTurn() {
    String topic = newTopic(1);
    for (String node : cluster.names()) {
      cluster
          .admin("n2")
          .transferLeader(TransferLeaderRequest.newBuilder().setTopic(topic).setTo(node).build());

      assertThat(cluster.describe(topic).get(0).getLeader()).isEqualTo(node);
      cluster.log("n3").produce(batch(topic, node).build());
    }
    assertThat(values(readAll(cluster.log("n1"), topic, 0, ""))).isEqualTo(cluster.names());
  }

  @Test
  void everyNodeServesHealthReflectionAndTheClusterStatus() {
    for (String node : cluster.names()) {
      assertThat(
              HealthGrpc.newBlockingStub(cluster.channel(node))
                  .check(HealthCheckRequest.getDefaultInstance())
                  .getStatus())
          .isEqualTo(HealthCheckResponse.ServingStatus.SERVING);
      assertThat(
              cluster
                  .admin(node)
                  .describeCluster(DescribeClusterRequest.getDefaultInstance())
                  .getNodesList())
          .hasSize(3)
          .allMatch(NodeStatus::getUp);

      var received = new Received<ServerReflectionResponse>();
      var reflection =
          ServerReflectionGrpc.newStub(cluster.channel(node)).serverReflectionInfo(received);
      reflection.onNext(ServerReflectionRequest.newBuilder().setListServices("").build());
      reflection.onCompleted();
      assertThat(received.awaitEnd().get(0).getListServicesResponse().getServiceList())
          .map(ServiceResponse::getName)
          .contains(LogGrpc.SERVICE_NAME, AdminGrpc.SERVICE_NAME);
    }
  }

  private static ErrorDetail assertInvalid(Reason reason, CreateTopicRequest.Builder request) {
    return assertRefused(
        INVALID_ARGUMENT, reason, () -> cluster.admin("n2").createTopic(request.build()));
  }

  private static CreateTopicRequest.Builder named(String name) {
    return CreateTopicRequest.newBuilder().setName(name);
  }
}
