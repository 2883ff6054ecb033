package dev.lockstep.server.membership;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.membership.ClusterWithTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.AuditEvent;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.ClusterStatus.MoveCause;
import dev.lockstep.client.admin.MoveAdmin;
import dev.lockstep.client.admin.MoveAdmin.Cancellation;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** A topic with one replica, whose large partition takes minutes to copy while it is throttled. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class MovesTest {
  private static final String TOPIC = "orders";
  private static final TopicPartition LARGE = new TopicPartition(TOPIC, 0);
  private static final TopicPartition EMPTY = new TopicPartition(TOPIC, 1);
  private static final int RECORDS = 40;
  private static final int RECORD_BYTES = 700 << 10;
  private static final long SLOW = 256 << 10;

  @AutoClose private final LocalCluster cluster = LocalCluster.started(3);

  @AutoClose
  private final Lockstep client =
      Lockstep.builder().servers(cluster.servers()).timeout(PATIENCE).build();

  private final MoveAdmin moves = client.admin().moves();
  private List<String> home = List.of();

  @BeforeEach
  void createTopic() {
    cluster.createTopic(TOPIC, 2, 1);
    home = nodesOf(LARGE);
    byte[] value = new byte[RECORD_BYTES];
    new Random(1).nextBytes(value);
    for (int i = 0; i < RECORDS; i++) {
      cluster
          .log(home.get(0))
          .produce(
              PlainCalls.batch(TOPIC)
                  .addRecords(Record.newBuilder().setValue(ByteString.copyFrom(value)))
                  .build());
    }
    moves.throttle(SLOW);
  }

  @AfterEach
  void deleteTopic() {
    // The next test should not wait for the bytes that this one has fetched.
    moves.removeThrottle();
    client.admin().deleteTopic(TOPIC);
  }

  @Test
  void aRequestedMoveShowsItsProgressCanBeCancelledAndFollowsTheThrottle() {
    List<String> away = emptyNodes();
    moves.start(LARGE, away);
    ClusterStatus.Move move = awaitCopy(MoveCause.REQUESTED);
    assertThat(move.from()).isEqualTo(home);
    assertThat(move.to()).isEqualTo(away);
    assertThat(move.totalBytes())
        .isGreaterThanOrEqualTo(RECORDS * RECORD_BYTES)
        .isGreaterThan(move.copiedBytes());
    assertThat(moves.list().throttleBytesPerSecond()).hasValue(SLOW);
    assertThatThrownBy(() -> moves.start(LARGE, home)).hasMessageContaining("is moving to");
    assertThatThrownBy(() -> moves.unpin(TOPIC)).hasMessageContaining("on its way");

    assertThat(moves.cancel(LARGE))
        .isEqualTo(new Cancellation(Cancellation.Result.CANCELLED, Optional.empty()));
    assertThat(nodesOf(LARGE)).isEqualTo(home);
    assertThat(statusOf(LARGE).pinned()).isFalse();

    moves.start(LARGE, away);
    moves.removeThrottle();
    eventually().until(() -> nodesOf(LARGE).equals(away));
    assertThat(statusOf(LARGE).pinned()).isTrue();
    assertThat(moves.cancel(LARGE).result()).isEqualTo(Cancellation.Result.NOT_MOVING);
    eventually()
        .untilAsserted(
            () -> assertThat(PlainCalls.readAll(cluster.log("n1"), TOPIC, 0, "")).hasSize(RECORDS));
  }

  @Test
  void cancellingTheBalancersMovePausesBalancingButARepairGoesOn() {
    moves.start(LARGE, home);
    moves.start(EMPTY, home);
    assertThat(moves.await(EMPTY, progress -> {})).isEqualTo(home);
    assertThat(moves.list().moves()).isEmpty();

    moves.unpin(LARGE);
    awaitCopy(MoveCause.BALANCE);
    Cancellation cancellation = moves.cancel(LARGE);
    assertThat(cancellation.result()).isEqualTo(Cancellation.Result.CANCELLED);
    assertThat(cancellation.balancingPausedUntil()).isPresent();
    eventually().during(Duration.ofMillis(600)).until(() -> moves.list().moves().isEmpty());

    client.admin().setReplicas(TOPIC, 2);
    awaitMove(MoveCause.REPAIR);
    assertThatThrownBy(() -> moves.cancel(LARGE)).hasMessageContaining("a replica that it lacks");
    moves.resumeBalancing();
    assertThat(moves.list().balancingPausedUntil()).isEmpty();
  }

  @Test
  void aCancellationThatNoLeaderConfirmsIsToldAndAuditedAsUnknownAndStaysRecorded() {
    moves.start(LARGE, emptyNodes());
    awaitCopy(MoveCause.REQUESTED);
    List<String> others = cluster.namesExcept(home.get(0));
    cluster.stop(home.get(0));
    try (Lockstep hurried =
        Lockstep.builder().servers(cluster.servers()).timeout(Duration.ofSeconds(2)).build()) {
      // Until the others have a controller, and have missed the partition's leader.
      eventually()
          .untilAsserted(
              () ->
                  assertThatThrownBy(() -> hurried.admin().moves().cancel(LARGE))
                      .hasMessageContaining("is recorded, but the partition has no leader")
                      .hasMessageNotContaining("did not answer"));
      assertThat(
              others.stream().flatMap(node -> client.admin().audit().changes(node, Instant.EPOCH)))
          .filteredOn(event -> event.detail().contains("The cancellation is recorded"))
          .extracting(AuditEvent::action, AuditEvent::outcome)
          .containsOnly(tuple("CancelMove", "unknown"));
    } finally {
      cluster.start(home.get(0));
    }

    assertThat(moves.await(LARGE, progress -> {})).isEqualTo(home);
    // The next test's topic is placed on the nodes that the controller knows to be up.
    for (String node : cluster.names()) {
      eventually()
          .until(
              () ->
                  cluster.admin(node).describeCluster(DescribeClusterRequest.getDefaultInstance()),
              status -> status.getNodesList().stream().allMatch(NodeStatus::getUp));
    }
  }

  /** A move to them gives the balancer no reason to move anything. */
  private List<String> emptyNodes() {
    var empty = new ArrayList<>(cluster.namesExcept(home.get(0)));
    empty.removeAll(nodesOf(EMPTY));
    return empty;
  }

  private ClusterStatus.Move awaitCopy(MoveCause cause) {
    return eventually().until(() -> awaitMove(cause), move -> move.copiedBytes() > RECORD_BYTES);
  }

  private ClusterStatus.Move awaitMove(MoveCause cause) {
    return eventually()
        .until(
            () ->
                moves.list().moves().stream()
                    .filter(move -> move.partition().equals(LARGE) && move.cause() == cause)
                    .findAny(),
            Optional::isPresent)
        .orElseThrow();
  }

  private TopicStatus.Partition statusOf(TopicPartition partition) {
    return client.admin().describeTopic(TOPIC).partitions().get(partition.partition());
  }

  private List<String> nodesOf(TopicPartition partition) {
    return statusOf(partition).replicas().stream().map(TopicStatus.Replica::node).toList();
  }
}
