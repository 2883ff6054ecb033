package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Experiment.Type.FRESH_CLUSTER;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.host.NodeProcess;
import java.time.Duration;
import java.util.List;

/** Times a cluster's start; then gives it 1,000 partitions, lets it idle, and kills a node. */
final class FreshCluster {
  static final Experiment COLD_START =
      new Experiment(FRESH_CLUSTER, FreshCluster::coldStart, Workload.COLD_START);

  /** It reports the start too. */
  static final Experiment IDLE =
      new Experiment(
          FRESH_CLUSTER,
          FreshCluster::manyPartitions,
          List.of(Workload.IDLE_1000, Workload.IDLE_1000_MEMORY, Workload.FAILOVER_1000));

  private static final int PARTITIONS = 1000;

  /** Enough keys that every partition gets some. */
  private static final int RECORDS_FOR_ALL = 20 * PARTITIONS;

  private FreshCluster() {}

  /** The topics are not deleted one by one: they go with the cluster. */
  private static void coldStart(Run run) {
    Topic topic = run.cluster().createTopic(1, run.system().topicSettings());
    try (var sender = new Sender(topic, ProducerProfile.ONE_IN_FLIGHT, Payloads.KIBIBYTE)) {
      sender.spread(1);
      run.reportMillis(Workload.COLD_START, System.nanoTime() - run.cluster().launchedAt());
      sender.readBack();
    }
  }

  private static void manyPartitions(Run run) {
    coldStart(run);
    Topic topic = run.readyTopic(PARTITIONS);
    try (var sender = new Sender(topic, ProducerProfile.ONE_IN_FLIGHT, Payloads.KIBIBYTE)) {
      sender.spread(RECORDS_FOR_ALL);
      topic.awaitReplicated();
      measureIdle(run);
      if (!run.system().isKafka()) {
        run.cluster().nodes().get(0).kill();
        long killedAt = System.nanoTime();
        sender.spread(RECORDS_FOR_ALL);
        run.reportMillis(Workload.FAILOVER_1000, System.nanoTime() - killedAt);
      }
      sender.readBack();
    }
  }

  private static void measureIdle(Run run) {
    List<NodeProcess> nodes = run.cluster().nodes();
    // The compiler is still busy with what has just run.
    Uninterruptibles.sleepUninterruptibly(run.duration().dividedBy(6));
    Duration window = run.duration().dividedBy(3);
    long before = cpuNanos(nodes);
    Uninterruptibles.sleepUninterruptibly(window);
    run.report(
        Workload.IDLE_1000, 100.0 * (cpuNanos(nodes) - before) / window.toNanos() / nodes.size());
    run.report(Workload.IDLE_1000_MEMORY, meanResidentMebibytes(nodes));
  }

  static double meanResidentMebibytes(List<NodeProcess> nodes) {
    return nodes.stream().mapToLong(NodeProcess::residentBytes).average().orElseThrow() / (1 << 20);
  }

  private static long cpuNanos(List<NodeProcess> nodes) {
    return nodes.stream().mapToLong(node -> node.cpuTime().toNanos()).sum();
  }
}
