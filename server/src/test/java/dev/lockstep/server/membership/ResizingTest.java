package dev.lockstep.server.membership;

import static dev.lockstep.server.LocalCluster.NEVER;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.membership.Fleet.TOPIC;
import static dev.lockstep.server.membership.Fleet.eventually;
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
    try (Fleet fleet = new Fleet().withTopic(4, 3)) {
      var leave = DecommissionNodeRequest.newBuilder().setNode("n1").build();
      assertThat(refusalOf(() -> fleet.admin().decommissionNode(leave)).getMessage())
          .contains("Add a node first");

      fleet.cluster.add("n4", "");
      fleet.cluster.start("n4");
      fleet.awaitReplicas(3, 3, 3, 3);
      fleet.write("on four");

      fleet.admin().decommissionNode(leave);
      assertThat(fleet.cluster.node("n1").terminated())
          .failsWithin(PATIENCE)
          .withThrowableThat()
          .withMessageContaining("removed from its cluster");
      fleet.cluster.stop("n1");
      fleet.awaitReplicas(4, 4, 4);
      fleet.assertWhole();
    }
  }

  @Test
  void aReplicaThatMissedAMoveMakesAMajorityWithTheNewcomer() throws IOException {
    try (Fleet fleet = new Fleet().withTopic(1, 3)) {
      fleet.cluster.add("n4", "");
      fleet.cluster.start("n4");
      eventually().until(() -> fleet.isReady("n4"));
      fleet.cluster.stop("n3");
      var leave = DecommissionNodeRequest.newBuilder().setNode("n1").build();
      eventually().until(() -> fleet.admin().decommissionNode(leave), any -> true);
      assertThat(fleet.cluster.node("n1").terminated()).failsWithin(PATIENCE);
      fleet.cluster.stop("n1");

      fleet.cluster.stop("n2");
      fleet.cluster.start("n3");

      eventually().until(() -> fleet.cluster.describe(TOPIC).get(0).getLeader().equals("n4"));
    }
  }

  @Test
  void aPartitionWithOneReplicaMovesToo() throws IOException {
    try (Fleet fleet = new Fleet().withTopic(6, 1)) {
      fleet.admin().decommissionNode(DecommissionNodeRequest.newBuilder().setNode("n3").build());

      fleet.awaitReplicas(3, 3);
      fleet.assertWhole();
    }
  }

  @Test
  void aSpareReplacesANodeThatStaysAwayWhichIsGivenAShareWhenItReturns() throws IOException {
    try (Fleet fleet =
        new Fleet(LocalCluster.healing(Duration.ofSeconds(2), NEVER)).withTopic(4, 3)) {
      fleet.cluster.add("n4", "");
      fleet.cluster.start("n4");
      fleet.awaitReplicas(3, 3, 3, 3);

      fleet.cluster.stop("n3");
      fleet.awaitReplicas(4, 4, 0, 4);
      fleet.write("while away");

      fleet.cluster.start("n3");
      fleet.awaitReplicas(3, 3, 3, 3);
      fleet.assertWhole();
    }
  }

  @Test
  void evictingANodeEndsItsHoldOnCompactionUntilItReturns() throws IOException {
    try (Fleet fleet = new Fleet().withTopic(1, 3)) {
      fleet
          .admin()
          .alterTopic(
              AlterTopicRequest.newBuilder()
                  .setName(TOPIC)
                  .putSet("cleanup.policy", "compact")
                  .build());
      var evict = EvictNodeRequest.newBuilder().setNode("n3").build();
      assertThat(refusalOf(() -> fleet.admin().evictNode(evict)).getMessage()).contains("is up");
      fleet.cluster.stop("n3");
      long ticket =
          eventually()
              .until(
                  () ->
                      fleet
                          .admin()
                          .compact(CompactRequest.newBuilder().setTopic(TOPIC).build())
                          .getTicket(),
                  any -> true);
      eventually().until(() -> compaction(fleet).getBlockedByList().equals(List.of("n3")));

      assertThat(fleet.admin().evictNode(evict).getReduced()).isEqualTo(1);

      eventually().until(() -> compaction(fleet).getCompletedTicket() >= ticket);
      fleet.awaitReplicas(1, 1, 0);
      assertThat(fleet.status().getUnderReplicatedPartitions()).isEqualTo(1);
      fleet.cluster.start("n3");
      fleet.awaitReplicas(1, 1, 1);
      fleet.assertWhole();
    }
  }

  @Test
  void evictingDoesNotUndoADecommission() throws IOException {
    try (Fleet fleet = new Fleet().withTopic(3, 1)) {
      fleet.cluster.stop("n3");
      var leave = DecommissionNodeRequest.newBuilder().setNode("n3").build();
      eventually().until(() -> fleet.admin().decommissionNode(leave), any -> true);

      var evict = EvictNodeRequest.newBuilder().setNode("n3").build();
      eventually()
          .untilAsserted(
              () ->
                  assertThat(refusalOf(() -> fleet.admin().evictNode(evict)).getMessage())
                      .contains("being decommissioned"));
    }
  }

  private static CompactionStatus compaction(Fleet fleet) {
    return fleet.cluster.describe(TOPIC).get(0).getCompaction();
  }
}
