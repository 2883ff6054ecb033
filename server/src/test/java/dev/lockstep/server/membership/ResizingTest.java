package dev.lockstep.server.membership;

import static dev.lockstep.server.LocalCluster.NEVER;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.membership.ClusterWithTopic.TOPIC;
import static dev.lockstep.server.membership.ClusterWithTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.api.v1.CompactionStatus;
import dev.lockstep.api.v1.DecommissionNodeRequest;
import dev.lockstep.api.v1.EvictNodeRequest;
import dev.lockstep.server.LocalCluster;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class ResizingTest {
  @Test
  void aNewNodeGetsItsShareAndAnOldOneCanThenLeave() throws IOException {
    try (ClusterWithTopic fixture = new ClusterWithTopic().withTopic(4, 3)) {
      var leave = DecommissionNodeRequest.newBuilder().setNode("n1").build();
      assertThat(refusalOf(() -> fixture.admin().decommissionNode(leave)).getMessage())
          .contains("Add a node first");

      fixture.cluster.add("n4", "");
      fixture.cluster.start("n4");
      fixture.awaitReplicas(3, 3, 3, 3);
      fixture.write("on four");

      fixture.admin().decommissionNode(leave);
      assertThat(fixture.cluster.node("n1").terminated())
          .failsWithin(PATIENCE)
          .withThrowableThat()
          .withMessageContaining("removed from its cluster");
      fixture.cluster.stop("n1");
      fixture.awaitReplicas(4, 4, 4);
      fixture.assertNothingLost();
    }
  }

  @Test
  void aReplicaThatMissedAMoveMakesAMajorityWithTheNewcomer() throws IOException {
    try (ClusterWithTopic fixture = new ClusterWithTopic().withTopic(1, 3)) {
      fixture.cluster.add("n4", "");
      fixture.cluster.start("n4");
      eventually().until(() -> fixture.isReady("n4"));
      fixture.cluster.stop("n3");
      var leave = DecommissionNodeRequest.newBuilder().setNode("n1").build();
      eventually().until(() -> fixture.admin().decommissionNode(leave), any -> true);
      assertThat(fixture.cluster.node("n1").terminated()).failsWithin(PATIENCE);
      fixture.cluster.stop("n1");

      fixture.cluster.stop("n2");
      fixture.cluster.start("n3");

      eventually().until(() -> fixture.cluster.describe(TOPIC).get(0).getLeader().equals("n4"));
    }
  }

  @Test
  void aPartitionWithOneReplicaMovesToo() throws IOException {
    try (ClusterWithTopic fixture = new ClusterWithTopic().withTopic(6, 1)) {
      fixture.admin().decommissionNode(DecommissionNodeRequest.newBuilder().setNode("n3").build());

      fixture.awaitReplicas(3, 3);
      fixture.assertNothingLost();
    }
  }

  @Test
  void aSpareReplacesANodeThatStaysAwayWhichIsGivenAShareWhenItReturns() throws IOException {
    try (ClusterWithTopic fixture =
        new ClusterWithTopic(LocalCluster.healing(Duration.ofSeconds(2), NEVER)).withTopic(4, 3)) {
      fixture.cluster.add("n4", "");
      fixture.cluster.start("n4");
      fixture.awaitReplicas(3, 3, 3, 3);

      fixture.cluster.stop("n3");
      fixture.awaitReplicas(4, 4, 0, 4);
      fixture.write("while away");

      fixture.cluster.start("n3");
      fixture.awaitReplicas(3, 3, 3, 3);
      fixture.assertNothingLost();
    }
  }

  @Test
  void evictingANodeEndsItsHoldOnCompactionUntilItReturns() throws IOException {
    try (ClusterWithTopic fixture = new ClusterWithTopic().withTopic(1, 3)) {
      fixture
          .admin()
          .alterTopic(
              AlterTopicRequest.newBuilder()
                  .setName(TOPIC)
                  .putSet("cleanup.policy", "compact")
                  .build());
      var evict = EvictNodeRequest.newBuilder().setNode("n3").build();
      assertThat(refusalOf(() -> fixture.admin().evictNode(evict)).getMessage()).contains("is up");
      fixture.cluster.stop("n3");
      long ticket =
          eventually()
              .until(
                  () ->
                      fixture
                          .admin()
                          .compact(CompactRequest.newBuilder().setTopic(TOPIC).build())
                          .getTicket(),
                  any -> true);
      eventually().until(() -> compaction(fixture).getBlockedByList().equals(List.of("n3")));

      assertThat(fixture.admin().evictNode(evict).getReduced()).isEqualTo(1);

      eventually().until(() -> compaction(fixture).getCompletedTicket() >= ticket);
      fixture.awaitReplicas(1, 1, 0);
      assertThat(fixture.status().getUnderReplicatedPartitions()).isEqualTo(1);
      fixture.cluster.start("n3");
      fixture.awaitReplicas(1, 1, 1);
      fixture.assertNothingLost();
    }
  }

  @Test
  void evictingDoesNotUndoADecommission() throws IOException {
    try (ClusterWithTopic fixture = new ClusterWithTopic().withTopic(3, 1)) {
      fixture.cluster.stop("n3");
      var leave = DecommissionNodeRequest.newBuilder().setNode("n3").build();
      eventually().until(() -> fixture.admin().decommissionNode(leave), any -> true);

      var evict = EvictNodeRequest.newBuilder().setNode("n3").build();
      eventually()
          .untilAsserted(
              () ->
                  assertThat(refusalOf(() -> fixture.admin().evictNode(evict)).getMessage())
                      .contains("being decommissioned"));
    }
  }

  private static CompactionStatus compaction(ClusterWithTopic fixture) {
    return fixture.cluster.describe(TOPIC).get(0).getCompaction();
  }
}
