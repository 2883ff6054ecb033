package dev.lockstep.server.listener.grpc;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class SlowClockTest {
  @Test
  void aLeaderWithASlowClockStampsRecordsWithTheOthersTime() throws IOException {
    // The others leap ahead, since stamps that are already given hold a clock that is set back.
    Set<String> ahead = ConcurrentHashMap.newKeySet();
    Function<String, Platform> platforms =
        node ->
            new Platform(
                Platform.REAL.disk(),
                Platform.REAL.network(),
                () -> Instant.now().plus(Duration.ofDays(ahead.contains(node) ? 2 : 0)));
    try (var cluster =
        new LocalCluster(3, LocalCluster.tuning(256 << 20, 1 << 30), platforms).startAll()) {
      cluster.createTopic("orders", 1, 3);
      String leader = cluster.awaitLeader("orders", 0);
      long tomorrowMs = Instant.now().plus(Duration.ofDays(1)).toEpochMilli();

      ahead.addAll(cluster.namesExcept(leader));

      var log = cluster.log(leader);
      ProduceRequest order = batch("orders", "order").build();
      await().atMost(PATIENCE).until(() -> log.produce(order).getAppendTimeMs() > tomorrowMs);
      assertThat(cluster.awaitLeader("orders", 0)).isEqualTo(leader);
    }
  }
}
