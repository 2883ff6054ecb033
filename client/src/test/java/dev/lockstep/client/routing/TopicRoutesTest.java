package dev.lockstep.client.routing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.PartitionRoute;
import dev.lockstep.api.v1.TopicRoute;
import java.util.List;
import org.junit.jupiter.api.Test;

class TopicRoutesTest {
  @Test
  void anAnswerThatIsBehindDoesNotHideANewReplicaFromALookUp() {
    var routes = new TopicRoutes(new NodeConnections(List.of(), Credentials.NONE), on("n2"));
    long began = System.nanoTime();
    assertThat(routes.hasListed(0, "n1", began)).isFalse();

    routes.merge(on("n1"));
    routes.merge(on("n2"));

    assertThat(routes.hasListed(0, "n1", began)).isTrue();
    assertThat(routes.hasListed(0, "n1", System.nanoTime() + 1)).isFalse();
  }

  private static TopicRoute on(String node) {
    return TopicRoute.newBuilder()
        .addPartitions(PartitionRoute.newBuilder().addReplicas(node))
        .build();
  }
}
