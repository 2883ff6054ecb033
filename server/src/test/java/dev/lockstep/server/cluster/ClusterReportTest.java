package dev.lockstep.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.peer.ReportAnswer;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ClusterReportTest {
  /** Of three replicas. Its first partition has lost one to an eviction. */
  private final TopicRecord topic =
      TopicRecord.newBuilder()
          .setName("orders")
          .setSerial(1)
          .setReplication(3)
          .addPartitions(Placement.newBuilder().addReplicas("n1@a").addReplicas("n2@old"))
          .addPartitions(
              Placement.newBuilder().addReplicas("n1@a").addReplicas("n2@new").addReplicas("n3@a"))
          .build();

  private final ClusterMetadata metadata =
      new ClusterMetadata(
          ImmutableSortedMap.of(
              "n1@a", MemberIds.bare("n1@a"),
              "n2@new", MemberIds.bare("n2@new"),
              "n2@old",
                  MemberIds.bare("n2@old").toBuilder().setStanding(Standing.REPLACED).build()),
          ImmutableSet.of(),
          ImmutableSortedMap.of("orders", topic),
          1);

  private final ClusterReport report =
      new ClusterReport(
          Map.of(
              "n2@new",
              ReportAnswer.newBuilder()
                  .setDiskUsedBytes(70)
                  .setDiskFreeBytes(30)
                  .addReplicas(
                      ReplicaReport.newBuilder().setGroup(GroupIds.of(topic, 1)).setBytes(5))
                  .build()));

  @Test
  void aNewDiskIsRefillingWhileTheOldOneHasReplicasAndASilentNodeHasNoDisk() {
    assertThat(storageOf("n2@new"))
        .isEqualTo(
            NodeStatus.newBuilder()
                .setDiskUsedBytes(70)
                .setDiskFreeBytes(30)
                .setStoredBytes(5)
                .setRefillingReplicas(1)
                .build());
    assertThat(storageOf("n2@old")).isEqualTo(NodeStatus.getDefaultInstance());
    assertThat(storageOf("n1@a")).isEqualTo(NodeStatus.getDefaultInstance());
  }

  @Test
  void aPartitionThatLostAReplicaIsMarked() {
    assertThat(Partition.of(topic))
        .map(partition -> report.statusOf(partition).getMissingReplicas())
        .containsExactly(1, 0);
  }

  @Test
  void aTopicHasNoSizeWhileAPartitionHasNoReplicaThatAnswers() {
    assertThat(report.bytesOf(topic)).isEmpty();
  }

  private NodeStatus storageOf(String member) {
    NodeStatus.Builder status = NodeStatus.newBuilder();
    report.describeStorage(member, metadata, status);
    return status.build();
  }
}
