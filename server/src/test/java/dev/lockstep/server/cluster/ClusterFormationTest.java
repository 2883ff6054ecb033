package dev.lockstep.server.cluster;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.PlainCalls.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.common.net.HostAndPort;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.runtime.config.StartupException;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.disk.SmallFile;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ClusterFormationTest {
  /** Many rounds of asking the seeds. */
  private static final Duration A_WHILE = Duration.ofSeconds(1);

  private final LocalCluster cluster =
      new LocalCluster(3, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL);

  @AfterEach
  void close() throws IOException {
    cluster.close();
  }

  @Test
  void nothingFormsUntilEverySeedIsUpAndARestartMeanwhileIsHarmless() {
    cluster.start("n1");
    cluster.start("n2");
    assertKeepWaiting("n1", "n2");

    cluster.stop("n1");
    cluster.startAll();

    assertThat(cluster.names().stream().map(this::clusterIdAt).distinct()).hasSize(1);
  }

  @Test
  void aSeedThatCrashedBeforeItStoredTheRecordAdoptsItLater() throws IOException {
    cluster.start("n3");
    Path identity = cluster.config("n3").dataDirectory().resolve("journal/identity");
    byte[] unformed = Files.readAllBytes(identity);
    cluster.startAll().stop("n3");
    Files.write(identity, unformed);

    cluster.startAll();

    assertThat(clusterIdAt("n3")).isEqualTo(clusterIdAt("n1"));
  }

  @Test
  void twoWipedNodesFoundNoSecondCluster() throws IOException {
    cluster.startAll().stopAll();
    for (String wiped : List.of("n1", "n2")) {
      MoreFiles.deleteRecursively(
          cluster.config(wiped).dataDirectory(), RecursiveDeleteOption.ALLOW_INSECURE);
      cluster.start(wiped);
    }
    cluster.start("n3");

    assertKeepWaiting("n1", "n2");
  }

  @Test
  void aClusterMovesToNewPortsWithItsRecords() {
    cluster.startAll().createTopic("orders", 1, 3);
    cluster.log("n1").produce(batch("orders", "before").build());
    cluster.stopAll();
    List<HostAndPort> seeds = Stream.generate(LocalCluster::freeAddress).limit(3).toList();
    for (int i = 0; i < 3; i++) {
      NodeConfig old = cluster.config("n" + (i + 1));
      HostAndPort listen = LocalCluster.freeAddress();
      cluster.configure(
          new NodeConfig(
              old.name(),
              old.dataDirectory(),
              listen,
              seeds.get(i),
              old.http(),
              listen,
              seeds.get(i),
              seeds,
              old.tuning(),
              /* rack= */ "",
              SecurityConfig.LOOPBACK_ONLY,
              KafkaConfig.OFF,
              old.monitoring(),
              old.httpHosts()));
    }

    cluster.startAll().awaitInSync("orders");

    for (String node : cluster.names()) {
      assertThat(values(readAll(cluster.log(node), "orders", 0, ""))).containsExactly("before");
    }
  }

  @Test
  void aDirectoryInUseOrOfAnotherNodeClusterOrFormatIsRefusedUntouched() throws IOException {
    try (var stranger = LocalCluster.started(1)) {
      Path directory = stranger.config("n1").dataDirectory();
      cluster.startAll().stop("n1");
      assertThatThrownBy(() -> startOn("n1", directory)).hasMessageContaining("in use");
      stranger.stopAll();
      cluster.stop("n2");
      assertRefusedUntouched("n2", directory, "belongs to node n1");
      cluster.start("n2");
      assertRefusedUntouched("n1", directory, "belongs to cluster");

      new SmallFile(directory.resolve("journal/identity"), 2).write(Disk.REAL, new byte[0]);
      assertRefusedUntouched("n1", directory, "format 2");
    }
  }

  @Test
  void aBusyPortIsNamedAndTheNodeStartsOnceItIsFree() throws IOException {
    NodeConfig config = cluster.config("n1");
    for (HostAndPort address : List.of(config.listen(), config.peerListen(), config.http())) {
      try (var taken = new ServerSocket(address.getPort(), 1, InetAddress.getLoopbackAddress())) {
        assertThatThrownBy(() -> cluster.start("n1"))
            .isInstanceOf(StartupException.class)
            .hasMessageContaining(":" + taken.getLocalPort());
      }
    }
    assertThat(cluster.start("n1").terminated()).isNotDone();
  }

  private void assertKeepWaiting(String... nodes) {
    await()
        .during(A_WHILE)
        .atMost(PATIENCE)
        .untilAsserted(
            () ->
                assertThat(nodes)
                    .allSatisfy(
                        node ->
                            assertThat(refusalOf(() -> clusterIdAt(node)).getMessage())
                                .contains("waiting for a cluster")));
  }

  private void assertRefusedUntouched(String node, Path directory, String why) throws IOException {
    Map<Path, String> before = listing(directory);
    assertThatThrownBy(() -> startOn(node, directory))
        .isInstanceOf(StartupException.class)
        .hasMessageContaining(why);
    assertThat(listing(directory)).isEqualTo(before);
  }

  private void startOn(String node, Path directory) {
    NodeConfig own = cluster.config(node);
    Node.start(
            new NodeConfig(
                node,
                directory,
                own.listen(),
                own.peerListen(),
                own.http(),
                own.advertise(),
                own.peerAdvertise(),
                own.seeds(),
                own.tuning(),
                /* rack= */ "",
                SecurityConfig.LOOPBACK_ONLY,
                KafkaConfig.OFF,
                own.monitoring(),
                own.httpHosts()))
        .close();
  }

  private static Map<Path, String> listing(Path directory) throws IOException {
    var listing = new HashMap<Path, String>();
    for (Path file : MoreFiles.fileTraverser().breadthFirst(directory)) {
      listing.put(file, Files.size(file) + " bytes at " + Files.getLastModifiedTime(file));
    }
    return listing;
  }

  private String clusterIdAt(String node) {
    return cluster
        .admin(node)
        .describeCluster(DescribeClusterRequest.getDefaultInstance())
        .getClusterId();
  }
}
