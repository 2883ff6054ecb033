package dev.lockstep.lab.limits;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.lab.host.NodeProcess;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Nodes with TLS, and with what the Helm chart gives them at its least memory limit. Nothing
 * enforces that limit here, so their peak is compared with it.
 */
final class ChartMemoryLimit implements Limit {
  static final ImmutableMap<String, String> SETTINGS =
      ImmutableMap.<String, String>builder()
          .put("storage-memory", "19MiB")
          .put("memory-budget", "19MiB")
          .putAll(JwtIssuer.SETTINGS)
          .put("oidc-clock-skew", SignInLoads.LARGEST_SKEW.toSeconds() + "s")
          .buildOrThrow();

  private static final int LIMIT_MEBIBYTES = 512;
  private static final String JAVA_OPTIONS = "-XX:+UseG1GC -Xmx157m -XX:MaxDirectMemorySize=78m";

  /** For each partition of a topic, in a round. */
  private static final ImmutableMap<Integer, Integer> RECORDS_BY_SIZE =
      ImmutableMap.of(100, 100, 16 << 10, 100, 1 << 20, 12);

  private final LimitCluster cluster;
  private Map<Integer, NumberedRecords> topicsBySize = Map.of();

  ChartMemoryLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    cluster.grantAdmin(LimitCluster.CLIENT);
    for (NodeProcess node : cluster.nodes()) {
      node.stop();
      node.setVariable("LOCKSTEP_JAVA_OPTS", JAVA_OPTIONS + " -Djava.io.tmpdir=.");
      // As in the image.
      node.setVariable("MALLOC_ARENA_MAX", "4");
    }
    cluster.nodes().forEach(NodeProcess::start);
    cluster.awaitHealthy();
    topicsBySize =
        Maps.toMap(
            RECORDS_BY_SIZE.keySet(),
            size ->
                NumberedRecords.inNew(
                    cluster.client(),
                    NewTopic.named("memory-" + size).withPartitions(12).withReplicas(3),
                    size));
  }

  /** All topics at once, each written and then read from its start. */
  @Override
  public void write(int round) {
    Parallel.forEach(
        List.copyOf(topicsBySize.entrySet()),
        topic -> {
          topic.getValue().append(Objects.requireNonNull(RECORDS_BY_SIZE.get(topic.getKey())));
          topic.getValue().expectAllAt(cluster.grpc.liveNode());
        });
    expectWithinLimit();
  }

  /** It is the chart that refuses less. */
  @Override
  public void exceed() {}

  @Override
  public void verify() {
    Parallel.forEach(
        List.copyOf(topicsBySize.values()), topic -> topic.expectAllAt(LimitCluster.VICTIM));
    expectWithinLimit();
  }

  private void expectWithinLimit() {
    cluster.nodes().forEach(NodeProcess::checkAlive);
    List<Long> peaks =
        cluster.nodes().stream()
            .filter(NodeProcess::isUp)
            .map(node -> node.peakResidentBytes() >> 20)
            .toList();
    cluster.progress.accept("The nodes have had " + peaks + " MiB resident");
    Checks.expect(
        Collections.max(peaks) < LIMIT_MEBIBYTES,
        "under %s MiB resident, but found %s".formatted(LIMIT_MEBIBYTES, peaks));
  }
}
