package dev.lockstep.lab.bench;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.load.Sender;
import dev.lockstep.lab.load.Values;
import dev.lockstep.lab.system.Goal;
import dev.lockstep.lab.system.Topic;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Times a cluster's start; then gives it 1,000 partitions, lets it idle, and kills a node. */
record FreshCluster(boolean withManyPartitions) implements Experiment {
  private static final int PARTITIONS = 1000;

  /** Enough keys that every partition gets some. */
  private static final int RECORDS_FOR_ALL = 20 * PARTITIONS;

  @Override
  public List<Workload> yields() {
    return withManyPartitions
        ? List.of(
            Workload.COLD_START,
            Workload.IDLE_1000,
            Workload.IDLE_1000_MEMORY,
            Workload.FAILOVER_1000)
        : List.of(Workload.COLD_START);
  }

  @Override
  public Needs needs() {
    return Needs.FRESH_CLUSTER;
  }

  /** The topics are not deleted one by one: they go with the cluster. */
  @Override
  public Map<Workload, Double> measure(Run run) {
    var figures = new EnumMap<Workload, Double>(Workload.class);
    Topic first = run.cluster().createTopic(1, run.contender());
    try (var sender = new Sender(first, Goal.ONE_IN_FLIGHT, Values.KIBIBYTE)) {
      sender.spread(1);
      figures.put(
          Workload.COLD_START, Experiment.millis(System.nanoTime() - run.cluster().launchedAt()));
      sender.readBack();
    }
    if (withManyPartitions) {
      Topic topic = run.readyTopic(PARTITIONS);
      try (var sender = new Sender(topic, Goal.ONE_IN_FLIGHT, Values.KIBIBYTE)) {
        sender.spread(RECORDS_FOR_ALL);
        topic.awaitReplicated();
        measureIdle(run, figures);
        if (!run.contender().isKafka()) {
          run.cluster().nodes().get(0).kill();
          long killedAt = System.nanoTime();
          sender.spread(RECORDS_FOR_ALL);
          figures.put(Workload.FAILOVER_1000, Experiment.millis(System.nanoTime() - killedAt));
        }
        sender.readBack();
      }
    }
    return figures;
  }

  private static void measureIdle(Run run, Map<Workload, Double> figures) {
    List<NodeProcess> nodes = run.cluster().nodes();
    // The compiler is still busy with what has just run.
    Uninterruptibles.sleepUninterruptibly(run.duration().dividedBy(6));
    Duration window = run.duration().dividedBy(3);
    long before = cpuNanos(nodes);
    Uninterruptibles.sleepUninterruptibly(window);
    figures.put(
        Workload.IDLE_1000, 100.0 * (cpuNanos(nodes) - before) / window.toNanos() / nodes.size());
    figures.put(Workload.IDLE_1000_MEMORY, meanResidentMebibytes(nodes));
  }

  static double meanResidentMebibytes(List<NodeProcess> nodes) {
    return nodes.stream().mapToLong(NodeProcess::residentBytes).average().orElseThrow() / (1 << 20);
  }

  private static long cpuNanos(List<NodeProcess> nodes) {
    return nodes.stream().mapToLong(node -> node.cpuTime().toNanos()).sum();
  }
}
