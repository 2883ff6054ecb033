package dev.lockstep.server.membership;

import static dev.lockstep.server.LocalCluster.NEVER;
import static dev.lockstep.server.membership.Fleet.TOPIC;
import static dev.lockstep.server.membership.Fleet.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.server.LocalCluster;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class LeaderBalancerTest {
  private final Fleet fleet = new Fleet(LocalCluster.healing(NEVER, Duration.ZERO)).withTopic(3, 3);

  @AfterEach
  void close() throws IOException {
    fleet.close();
  }

  @Test
  void leadershipReturnsToThePreferredReplicaUnlessAnOperatorHasMovedIt() {
    eventually().until(() -> leaders().equals(List.of("n1", "n2", "n3")));
    fleet
        .admin()
        .transferLeader(
            TransferLeaderRequest.newBuilder().setTopic(TOPIC).setPartition(1).setTo("n1").build());
    fleet.cluster.stop("n3");
    eventually().until(() -> !List.of("", "n3").contains(leaders().get(2)));

    fleet.cluster.start("n3");

    eventually().until(() -> leaders().get(2).equals("n3"));
    assertThat(leaders()).containsExactly("n1", "n1", "n3");
  }

  @Test
  void aNodeThatIsAskedToStopHandsOverWhileItStillRuns() {
    eventually().until(() -> leaders().get(2).equals("n3"));

    fleet.cluster.node("n3").handOver();

    eventually().until(() -> List.of("n1", "n2").containsAll(leaders()));
    assertThat(fleet.status().getNodesList()).allMatch(NodeStatus::getUp);
    fleet.write("after");
    fleet.assertWhole();
  }

  @Test
  void aNodeThatHasJustComeBackIsTheLastChoiceOfSuccessor() {
    eventually().until(() -> leaders().get(2).equals("n3"));
    PartitionStatus partition = fleet.cluster.describe(TOPIC).get(2);
    String restarted = partition.getReplicas(1).getNode();
    fleet.cluster.stop(restarted);
    fleet.cluster.startAll().awaitInSync(TOPIC);

    fleet.cluster.node("n3").handOver();

    eventually().until(() -> leaders().get(2).equals(partition.getReplicas(2).getNode()));
  }

  private List<String> leaders() {
    return fleet.cluster.describe(TOPIC).stream().map(PartitionStatus::getLeader).toList();
  }
}
