package dev.lockstep.server.membership;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.function.Function;
import org.awaitility.core.ConditionFactory;

/**
 * Three nodes with a topic whose records a test can ask for again, whatever became of the nodes.
 */
final class ClusterWithTopic implements AutoCloseable {
  static final String TOPIC = "orders";

  final LocalCluster cluster;
  private final ListMultimap<Integer, String> written = ArrayListMultimap.create();
  private int partitions;

  ClusterWithTopic(BackgroundConfig background, Function<String, Platform> platforms) {
    cluster =
        new LocalCluster(3, LocalCluster.tuning(256 << 20, 1 << 30, background), platforms)
            .startAll();
  }

  ClusterWithTopic(BackgroundConfig background) {
    this(background, name -> Platform.REAL);
  }

  ClusterWithTopic() {
    this(LocalCluster.healing(LocalCluster.NEVER, LocalCluster.NEVER));
  }

  static ConditionFactory eventually() {
    return await()
        .atMost(PATIENCE)
        .pollInterval(Duration.ofMillis(50))
        .ignoreExceptionsInstanceOf(io.grpc.StatusRuntimeException.class);
  }

  ClusterWithTopic withTopic(int count, int replicas) {
    partitions = count;
    cluster.createTopic(TOPIC, count, replicas);
    write("first");
    return this;
  }

  /** To every partition. */
  void write(String value) {
    for (int partition = 0; partition < partitions; partition++) {
      cluster
          .log(cluster.anyRunning())
          .produce(batch(TOPIC, value).setPartition(partition).build());
      written.put(partition, value);
    }
  }

  AdminGrpc.AdminBlockingStub admin() {
    return cluster.admin(cluster.anyRunning());
  }

  DescribeClusterResponse status() {
    return admin().describeCluster(DescribeClusterRequest.getDefaultInstance());
  }

  /**
   * Waits until nothing moves, and the nodes hold so many replicas, in the order of their names.
   */
  void awaitReplicas(Integer... counts) {
    eventually()
        .untilAsserted(
            () -> {
              DescribeClusterResponse status = status();
              assertThat(status.getNodesList())
                  .extracting(NodeStatus::getReplicas)
                  .containsExactly(counts);
              assertThat(status.getMovesList()).isEmpty();
              assertThat(status.getLeaderlessPartitions()).isZero();
            });
  }

  /** Every replica has everything that was written, and nothing else. */
  void assertNothingLost() {
    eventually().untilAsserted(() -> cluster.awaitInSync(TOPIC));
    for (PartitionStatus partition : cluster.describe(TOPIC)) {
      for (ReplicaStatus replica : partition.getReplicasList()) {
        String node = replica.getNode();
        assertThat(values(readAll(cluster.log(node), TOPIC, partition.getPartition(), node)))
            .as("partition %s on %s", partition.getPartition(), node)
            .isEqualTo(written.get(partition.getPartition()));
      }
    }
  }

  boolean isReady(String node) throws IOException {
    var url = URI.create("http://" + cluster.config(node).http() + "/readyz").toURL();
    var connection = (java.net.HttpURLConnection) url.openConnection(java.net.Proxy.NO_PROXY);
    try {
      return connection.getResponseCode() == 200;
    } finally {
      connection.disconnect();
    }
  }

  @Override
  public void close() throws IOException {
    cluster.close();
  }
}
