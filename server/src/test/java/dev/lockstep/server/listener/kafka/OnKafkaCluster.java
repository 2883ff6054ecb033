package dev.lockstep.server.listener.kafka;

import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** Three nodes with Kafka listeners for all the tests of a class, its nested ones included. */
public abstract class OnKafkaCluster extends WithKafkaClients {
  @BeforeAll
  static void startCluster() {
    cluster =
        new LocalCluster(3, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL)
            .withKafka(/* autoCreateTopics= */ false)
            .startAll();
  }

  @AfterAll
  static void stopCluster() throws IOException {
    cluster.close();
  }
}
