package dev.lockstep.server.membership;

import static dev.lockstep.server.LocalCluster.NEVER;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.membership.ClusterWithTopic.TOPIC;
import static dev.lockstep.server.membership.ClusterWithTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.TransferLeaderRequest;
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

class LeaderBalancerTest {
  /** Until it completes, n3 stores the entries of partition 2 and applies one at most. */
  private volatile CompletableFuture<Void> mayApply = CompletableFuture.completedFuture(null);

  private final ClusterWithTopic fixture =
      new ClusterWithTopic(LocalCluster.healing(NEVER, Duration.ZERO), this::platformOf)
          .withTopic(3, 3);

  private Platform platformOf(String node) {
    var observer =
        new ReplicaObserver() {
          @Override
          public void applied(long group, long term, long index) {
            if (node.equals("n3") && GroupIds.partitionOf(group) == 2) {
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
  void leadershipReturnsToThePreferredReplicaUnlessAnOperatorHasMovedIt() {
    eventually().until(() -> leaders().equals(List.of("n1", "n2", "n3")));
    fixture
        .admin()
        .transferLeader(
            TransferLeaderRequest.newBuilder().setTopic(TOPIC).setPartition(1).setTo("n1").build());
    fixture.cluster.stop("n3");
    eventually().until(() -> !List.of("", "n3").contains(leaders().get(2)));

    fixture.cluster.start("n3");

    eventually().until(() -> leaders().get(2).equals("n3"));
    assertThat(leaders()).containsExactly("n1", "n1", "n3");
  }

  @Test
  void leadershipStaysAwayFromAReplicaUntilItHasAppliedItsLog() {
    eventually().until(() -> leaders().get(2).equals("n3"));
    fixture.cluster.stop("n3");
    eventually().until(() -> List.of("n1", "n2").containsAll(leaders()));
    fixture.write("missed");
    fixture.write("missed too");
    mayApply = new CompletableFuture<>();

    fixture.cluster.startAll();

    eventually().until(() -> fixture.cluster.describe(TOPIC).get(2).getReplicas(0).getInSync());
    eventually()
        .during(Duration.ofSeconds(2))
        .until(() -> List.of("n1", "n2").contains(leaders().get(2)));
    var transfer = TransferLeaderRequest.newBuilder().setTopic(TOPIC).setPartition(2).setTo("n3");
    assertThat(refusalOf(() -> fixture.admin().transferLeader(transfer.build())).getMessage())
        .contains("has yet to apply its log");

    mayApply.complete(null);
    eventually().until(() -> leaders().get(2).equals("n3"));
  }

  @Test
  void aNodeThatStopsPassesOverASuccessorWithABacklog() {
    fixture.cluster.stop("n2");
    fixture.cluster.startAll().awaitInSync(TOPIC);
    // A leadership that is on its way back could fail a write, or undo the transfer.
    eventually().until(() -> leaders().equals(List.of("n1", "n2", "n3")));
    var transfer = TransferLeaderRequest.newBuilder().setTopic(TOPIC).setPartition(2).setTo("n1");
    eventually().until(() -> fixture.admin().transferLeader(transfer.build()), any -> true);
    mayApply = new CompletableFuture<>();
    fixture.write("stored");
    fixture.write("stored too");

    fixture.cluster.node("n1").handOver();

    eventually().until(() -> leaders().get(2).equals("n2"));
  }

  @Test
  void aNodeThatIsAskedToStopHandsOverWhileItStillRuns() {
    eventually().until(() -> leaders().get(2).equals("n3"));

    fixture.cluster.node("n3").handOver();

    eventually().until(() -> List.of("n1", "n2").containsAll(leaders()));
    assertThat(fixture.status().getNodesList()).allMatch(NodeStatus::getUp);
    fixture.write("after");
    fixture.assertNothingLost();
  }

  @Test
  void aNodeThatHasJustComeBackIsTheLastChoiceOfSuccessor() {
    eventually().until(() -> leaders().get(2).equals("n3"));
    PartitionStatus partition = fixture.cluster.describe(TOPIC).get(2);
    String restarted = partition.getReplicas(1).getNode();
    fixture.cluster.stop(restarted);
    fixture.cluster.startAll().awaitInSync(TOPIC);

    fixture.cluster.node("n3").handOver();

    eventually().until(() -> leaders().get(2).equals(partition.getReplicas(2).getNode()));
  }

  private List<String> leaders() {
    return fixture.cluster.describe(TOPIC).stream().map(PartitionStatus::getLeader).toList();
  }
}
