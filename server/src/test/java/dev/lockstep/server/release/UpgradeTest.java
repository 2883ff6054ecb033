package dev.lockstep.server.release;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.BeginRestoreRequest;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeGroupRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.MovePartitionRequest;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.api.v1.SetMoveThrottleRequest;
import dev.lockstep.api.v1.SetQuotaRequest;
import dev.lockstep.api.v1.TakeCutRequest;
import dev.lockstep.api.v1.Traffic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.Release;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.transport.Network;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.time.InstantSource;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Node n3 announces the first release's level, which lacks the commands of level 3. */
class UpgradeTest {
  private static final Release OLD = new Release("0.1.0", CommandLevels.FIRST);

  private Release ofThird = OLD;

  @AutoClose
  private final LocalCluster cluster =
      new LocalCluster(
          3,
          LocalCluster.tuning(256 << 20, 1 << 30),
          name ->
              new Platform(
                  Disk.REAL,
                  Network.REAL,
                  InstantSource.system(),
                  name.equals("n3") ? ofThird : Release.THIS));

  @Test
  void aNewCommandWaitsForTheLastMemberWhoThenCannotGoBack() {
    cluster.startAll().createTopic("orders", 1, 3);
    assertThat(third().getVersion()).isEqualTo("0.1.0");
    // Commands of the first release need no upgrade.
    AccessGrpc.newBlockingStub(cluster.channel("n1"))
        .createToken(CreateTokenRequest.newBuilder().setCaller("shop").build());
    assertThat(nameAfterHeartbeat()).isEmpty();
    assertThatNoNodeGetsMoreReplicasThanTheFirstReleaseCarries();
    assertThat(refusalOf(this::beginRestore))
        .returns(REASON_UPGRADE_NEEDED, ErrorDetail::getReason)
        .returns(OUTCOME_NOT_WRITTEN, ErrorDetail::getOutcome);
    var admin = cluster.admin("n1");
    var move =
        MovePartitionRequest.newBuilder().setTopic("orders").addAllNodes(List.of("n3", "n2", "n1"));
    var throttle = SetMoveThrottleRequest.newBuilder().setBytesPerSecond(1 << 20);
    assertThat(
            List.of(
                refusalOf(() -> admin.movePartition(move.build())),
                refusalOf(() -> admin.setMoveThrottle(throttle.build()))))
        .extracting(ErrorDetail::getReason)
        .containsOnly(REASON_UPGRADE_NEEDED);
    var create =
        Rule.newBuilder()
            .setRight(Right.RIGHT_CREATE)
            .setKind(ResourceKind.RESOURCE_KIND_TOPIC)
            .setName("orders");
    var grant = AddRuleRequest.newBuilder().setCaller("shop").setRule(create).build();
    assertThat(
            refusalOf(() -> AccessGrpc.newBlockingStub(cluster.channel("n1")).addRule(grant))
                .getMessage())
        .contains("does not know the right create");
    var access = AccessGrpc.newBlockingStub(cluster.channel("n2"));
    var expiring = CreateTokenRequest.newBuilder().setCaller("shop").setExpiresInMs(60_000).build();
    var quota =
        SetQuotaRequest.newBuilder()
            .setCaller("shop")
            .setTraffic(Traffic.TRAFFIC_FETCH)
            .setBytesPerSecond(1)
            .build();
    assertThat(refusalOf(() -> access.createToken(expiring)).getMessage())
        .contains("does not know tokens that expire");
    assertThat(refusalOf(() -> access.setQuota(quota)).getMessage())
        .contains("does not know quotas");
    var backups = BackupGrpc.newBlockingStub(cluster.channel("n1"));
    assertThat(refusalOf(() -> backups.takeCut(TakeCutRequest.getDefaultInstance())).getMessage())
        .contains("Finish the upgrade first");

    cluster.stop("n3");
    cluster.awaitLeader("orders", 0);
    eventually()
        .untilAsserted(
            () ->
                assertThat(refusalOf(this::beginRestore).getReason())
                    .isEqualTo(REASON_UPGRADE_NEEDED));

    ofThird = Release.THIS;
    cluster.startAll();
    eventually().ignoreExceptions().untilAsserted(this::beginRestore);
    eventually().until(() -> nameAfterHeartbeat().equals("till 7"));

    cluster.stop("n3");
    ofThird = OLD;
    var log = new ByteArrayOutputStream();
    PrintStream stdout = System.out;
    System.setOut(new PrintStream(log, true, UTF_8));
    try {
      cluster.start("n3");
      eventually()
          .until(
              () ->
                  log.toString(UTF_8).contains("Upgrade the caller to " + Release.THIS.version()));
    } finally {
      System.setOut(stdout);
    }
    assertThat(third().getUp()).isFalse();
    assertThat(cluster.node("n3").ready()).isNotDone();
  }

  private void assertThatNoNodeGetsMoreReplicasThanTheFirstReleaseCarries() {
    var admin = cluster.admin("n1");
    // One too many, beside that of "orders" and those of the coordinators.
    int more = Limits.MAX_REPLICAS_PER_NODE_IN_UPGRADE - Coordination.COORDINATORS;
    var create = CreateTopicRequest.newBuilder().setName("wide").setPartitions(more).build();
    var grow = AddPartitionsRequest.newBuilder().setName("orders").setPartitions(1 + more).build();
    assertThat(
            List.of(
                refusalOf(() -> admin.createTopic(create)),
                refusalOf(() -> admin.addPartitions(grow))))
        .allSatisfy(
            refusal -> assertThat(refusal.getMessage()).contains("more than 1000 replicas"));
    assertThat(
            refusalOf(() -> admin.createTopic(create.toBuilder().setName("orders").build()))
                .getReason())
        .isEqualTo(Reason.REASON_TOPIC_EXISTS);
  }

  private String nameAfterHeartbeat() {
    var groups = GroupsGrpc.newBlockingStub(cluster.channel("n1"));
    var heartbeat =
        HeartbeatRequest.newBuilder()
            .setGroup("billing")
            .setMemberId("m")
            .setMemberName("till 7")
            .setSessionTimeoutMs(300_000)
            .setJoin(true)
            .addTopics("orders")
            .build();
    var describe = DescribeGroupRequest.newBuilder().setGroup("billing").build();
    return eventually()
        .ignoreExceptions()
        .until(
            () -> {
              groups.heartbeat(heartbeat);
              return groups.describeGroup(describe).getMembers(0).getName();
            },
            name -> true);
  }

  private void beginRestore() {
    var topic = CreateTopicRequest.newBuilder().setName("restored").setRequestId("restore-1");
    RestoreGrpc.newBlockingStub(cluster.channel("n1"))
        .beginRestore(BeginRestoreRequest.newBuilder().setTopic(topic).build());
  }

  private NodeStatus third() {
    return cluster
        .admin("n1")
        .describeCluster(DescribeClusterRequest.getDefaultInstance())
        .getNodes(2);
  }
}
