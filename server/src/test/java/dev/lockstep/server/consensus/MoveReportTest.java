package dev.lockstep.server.consensus;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.runtime.config.Tuning;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class MoveReportTest {
  @Test
  void aLeaderThatCannotReachAMajorityDoesNotSayHowAMoveEnded() throws IOException {
    Tuning usual = LocalCluster.tuning(256 << 20, 1 << 30);
    // So that the leader goes on believing that it leads.
    var patient =
        new Tuning(
            Duration.ofSeconds(20),
            Duration.ofSeconds(30),
            usual.producerExpiry(),
            32 << 20,
            32 << 20,
            256 << 20,
            1 << 30,
            usual.auditBytes(),
            usual.background());
    try (var network = new FaultyNetwork(patient)) {
      LocalCluster cluster = network.cluster;
      cluster.createTopic("pair", 1, 2);
      String controller = status(cluster, "n1").getController();
      List<String> pair =
          cluster.describe("pair").get(0).getReplicasList().stream()
              .map(ReplicaStatus::getNode)
              .toList();
      String leader = pair.contains(controller) ? controller : pair.get(0);
      String follower = pair.get(1 - pair.indexOf(leader));
      new KeyedTopic(cluster, "pair").moveLeaderTo(leader);
      String third =
          cluster.names().stream().filter(name -> !pair.contains(name)).findAny().orElseThrow();
      network.freeze(leader, follower);

      var alter = AlterTopicRequest.newBuilder().setName("pair");
      cluster.admin(controller).alterTopic(alter.setReplicas(1).build());
      eventually().until(() -> status(cluster, third).getMovesCount() == 1);
      cluster.admin(controller).alterTopic(alter.setReplicas(2).build());

      await()
          .during(Duration.ofSeconds(2))
          .until(() -> status(cluster, third).getMovesCount() == 1);
      network.repair();
      eventually().until(() -> status(cluster, third).getMovesCount() == 0);
      assertThat(cluster.describe("pair").get(0).getReplicasCount()).isEqualTo(2);
    }
  }

  private static DescribeClusterResponse status(LocalCluster cluster, String node) {
    return cluster.admin(node).describeCluster(DescribeClusterRequest.getDefaultInstance());
  }
}
