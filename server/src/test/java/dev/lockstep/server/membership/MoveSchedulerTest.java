package dev.lockstep.server.membership;

import static dev.lockstep.server.LocalCluster.NEVER;
import static dev.lockstep.server.membership.ClusterWithTopic.eventually;

import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.consensus.ReplicaObserver;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.Release;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.transport.Network;
import dev.lockstep.statemachine.metadata.GroupIds;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class MoveSchedulerTest {
  /**
   * Until it completes, n3 does not catch up with the metadata, and so does not finish starting.
   */
  private volatile CompletableFuture<Void> mayApply = CompletableFuture.completedFuture(null);

  private final ClusterWithTopic fixture =
      new ClusterWithTopic(LocalCluster.healing(NEVER, NEVER), this::platformOf);

  private Platform platformOf(String node) {
    var observer =
        new ReplicaObserver() {
          @Override
          public void applied(long group, long term, long index) {
            if (node.equals("n3") && group == GroupIds.METADATA) {
              mayApply.join();
            }
          }
        };
    return new Platform(Disk.REAL, Network.REAL, InstantSource.system(), Release.THIS, observer);
  }

  @AfterEach
  void close() throws IOException {
    mayApply.complete(null);
    fixture.close();
  }

  @Test
  void nothingIsBalancedUntilANodeThatStartsHasOpenedItsReplicas() {
    fixture.cluster.stop("n3");
    for (String node : List.of("n1", "n2")) {
      eventually()
          .until(
              () ->
                  fixture
                      .cluster
                      .admin(node)
                      .describeCluster(DescribeClusterRequest.getDefaultInstance()),
              status -> !status.getNodes(2).getUp() && status.getController().matches("n1|n2"));
    }
    fixture.cluster.createTopic("first", 1, 2);
    fixture.cluster.createTopic("second", 2, 2);
    mayApply = new CompletableFuture<>();

    fixture.cluster.start("n3");

    eventually().until(() -> fixture.status().getNodesList().stream().allMatch(NodeStatus::getUp));
    eventually().during(Duration.ofSeconds(1)).until(() -> fixture.status().getMovesCount() == 0);
    mayApply.complete(null);
    fixture.awaitReplicas(2, 2, 2);
  }
}
