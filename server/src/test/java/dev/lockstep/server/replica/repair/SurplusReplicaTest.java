package dev.lockstep.server.replica.repair;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class SurplusReplicaTest {
  @Test
  void aReplicaGoesOnlyOnceTheOneThatStaysIsHealthy() throws IOException {
    try (LocalCluster cluster = LocalCluster.started(3)) {
      KeyedTopic topic = KeyedTopic.create(cluster);
      topic.put("k", "acknowledged");
      topic.awaitOnEveryReplica(List.of("0 k=acknowledged"));
      String staying = topic.status().getPreferredLeader();
      cluster.stop(staying);
      new Tampering(cluster.config(staying)).forge(0, "rotten", /* withDigests= */ false);
      cluster.startAll();
      cluster.awaitInSync(topic.name());

      topic
          .admin()
          .alterTopic(AlterTopicRequest.newBuilder().setName(topic.name()).setReplicas(1).build());

      eventually().until(() -> topic.status().getReplicasCount() == 1);
      assertThat(topic.status().getReplicas(0).getNode()).isEqualTo(staying);
      assertThat(topic.lines(staying)).containsExactly("0 k=acknowledged");
    }
  }
}
