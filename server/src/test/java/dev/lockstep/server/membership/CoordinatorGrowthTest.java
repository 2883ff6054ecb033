package dev.lockstep.server.membership;

import static dev.lockstep.server.membership.ClusterWithTopic.eventually;
import static dev.lockstep.wire.Coordination.COORDINATORS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.server.HttpCalls;
import dev.lockstep.server.LocalCluster;
import org.junit.jupiter.api.Test;

class CoordinatorGrowthTest {
  @Test
  void theCoordinatorsFollowTheClusterToThreeNodesAndAreAtRiskBelow() throws Exception {
    try (LocalCluster cluster = LocalCluster.started(1);
        Lockstep client =
            Lockstep.builder()
                .servers(cluster.servers().get(0))
                .timeout(LocalCluster.PATIENCE)
                .build()) {
      Admin admin = client.admin();
      client.producer().buildTransactional("early").close();
      eventually().until(() -> admin.describeCluster().leaderlessPartitions() == 0);
      assertThat(admin.describeCluster().atRiskPartitions()).isEqualTo(COORDINATORS);
      assertThat(HttpCalls.scrape(cluster, "n1"))
          .containsEntry("lockstep_at_risk_partitions", (double) COORDINATORS);

      cluster.add("n2", "");
      cluster.add("n3", "");
      cluster.startAll();
      eventually().until(() -> admin.describeCluster().atRiskPartitions() == 0);

      cluster.stop("n1");
      for (char id = 'a'; id <= 'l'; id++) {
        client.producer().buildTransactional("id-" + id).close();
      }

      admin.decommission("n1");
      eventually().until(() -> admin.describeCluster().nodes().size() == 2);
      assertThat(admin.describeCluster().atRiskPartitions()).isEqualTo(COORDINATORS);
      assertThat(admin.describeCluster().underReplicatedPartitions()).isZero();
    }
  }
}
