package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.net.HostAndPort;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.Release;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.transport.Network;
import dev.lockstep.statemachine.replica.CommandLevels;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.InstantSource;
import java.util.List;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class KafkaListenerTest {
  private Release ofSecond = new Release("0.1.0", CommandLevels.FIRST);

  @AutoClose
  private final LocalCluster cluster =
      new LocalCluster(
              2,
              LocalCluster.tuning(256 << 20, 1 << 30),
              name ->
                  new Platform(
                      Disk.REAL,
                      Network.REAL,
                      InstantSource.system(),
                      name.equals("n2") ? ofSecond : Release.THIS))
          .withKafka(/* autoCreateTopics= */ false);

  @Test
  void clientsAreTurnedAwayUntilEveryNodeCanStoreTheirBatches() {
    cluster.startAll();
    assertTurnedAway();
    cluster.stop("n2");
    assertTurnedAway();

    ofSecond = Release.THIS;
    cluster.startAll();

    await()
        .atMost(PATIENCE)
        .ignoreExceptionsInstanceOf(IOException.class)
        .untilAsserted(() -> assertThat(metadata().brokers()).hasSize(2));
  }

  @Test
  void withoutTlsEveryPortMustBeOnLoopback() {
    NodeConfig node = cluster.config("n1");
    var ports = List.of(node.kafka().listen().get(0), HostAndPort.fromString("192.0.2.1:9092"));

    assertThatThrownBy(
            () ->
                new NodeConfig(
                    node.name(),
                    node.dataDirectory(),
                    node.listen(),
                    node.peerListen(),
                    node.http(),
                    node.advertise(),
                    node.peerAdvertise(),
                    node.seeds(),
                    node.tuning(),
                    node.rack(),
                    SecurityConfig.LOOPBACK_ONLY,
                    new KafkaConfig(ports, ports, /* autoCreateTopics= */ false),
                    node.monitoring(),
                    node.httpHosts()))
        .hasMessageStartingWith("--kafka-listen 192.0.2.1:9092 is beyond loopback");
  }

  private void assertTurnedAway() {
    assertThatThrownBy(this::metadata)
        .isInstanceOf(IOException.class)
        .isNotInstanceOf(SocketTimeoutException.class);
  }

  private MetadataResponseData metadata() throws IOException {
    try (var client = new RawClient(cluster.config("n1").kafka().listen().get(0).toString())) {
      return client.call(new MetadataRequestData(), 12, MetadataResponseData.class);
    }
  }
}
