package dev.lockstep.server.membership;

import static dev.lockstep.server.LocalCluster.NEVER;
import static dev.lockstep.server.membership.ClusterWithTopic.TOPIC;
import static dev.lockstep.server.membership.ClusterWithTopic.eventually;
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
  private final ClusterWithTopic fixture =
      new ClusterWithTopic(LocalCluster.healing(NEVER, Duration.ZERO)).withTopic(3, 3);

  @AfterEach
  void close() throws IOException {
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
