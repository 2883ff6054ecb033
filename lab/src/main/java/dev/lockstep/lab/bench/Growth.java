package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Workload.GROWTH_LARGE;
import static dev.lockstep.lab.bench.Workload.GROWTH_LARGE_MEMORY;
import static dev.lockstep.lab.bench.Workload.GROWTH_LARGE_RESTART;
import static dev.lockstep.lab.bench.Workload.GROWTH_SMALL;
import static dev.lockstep.lab.bench.Workload.GROWTH_SMALL_MEMORY;
import static dev.lockstep.lab.bench.Workload.GROWTH_SMALL_RESTART;

import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.load.Sender;
import dev.lockstep.lab.load.Values;
import dev.lockstep.lab.system.Contender;
import dev.lockstep.lab.system.Goal;
import dev.lockstep.lab.system.Topic;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Whether Lockstep stays the same with ten times the data. */
final class Growth implements Experiment {
  static final long SMALL_BYTES = 500_000_000;
  static final long LARGE_BYTES = 10 * SMALL_BYTES;

  @Override
  public List<Workload> yields() {
    return List.of(
        GROWTH_SMALL,
        GROWTH_LARGE,
        GROWTH_SMALL_MEMORY,
        GROWTH_LARGE_MEMORY,
        GROWTH_SMALL_RESTART,
        GROWTH_LARGE_RESTART);
  }

  @Override
  public Needs needs() {
    return Needs.FRESH_CLUSTER;
  }

  @Override
  public boolean appliesTo(Contender contender) {
    return !contender.isKafka();
  }

  @Override
  public Map<Workload, Double> measure(Run run) {
    var figures = new EnumMap<Workload, Double>(Workload.class);
    List<NodeProcess> nodes = run.cluster().nodes();
    // On a topic of its own: a restart would leave the larger size a cold node that leads nothing.
    try (Topic small = run.readyTopic(12);
        var sender = new Sender(small, Goal.THROUGHPUT, Values.KIBIBYTE)) {
      megabytesPerSecondAt(SMALL_BYTES, small, sender);
      figures.put(GROWTH_SMALL_RESTART, restartMillis(nodes.get(0), small));
    }
    warmUp(run);
    Topic topic = run.readyTopic(12);
    try (var sender = new Sender(topic, Goal.THROUGHPUT, Values.KIBIBYTE)) {
      figures.put(GROWTH_SMALL, megabytesPerSecondAt(SMALL_BYTES, topic, sender));
      figures.put(GROWTH_SMALL_MEMORY, FreshCluster.meanResidentMebibytes(nodes));
      figures.put(GROWTH_LARGE, megabytesPerSecondAt(LARGE_BYTES, topic, sender));
      figures.put(GROWTH_LARGE_MEMORY, FreshCluster.meanResidentMebibytes(nodes));
      figures.put(GROWTH_LARGE_RESTART, restartMillis(nodes.get(0), topic));
      sender.readBack();
    }
    return figures;
  }

  /** Otherwise the small size would be measured on cold code, and the large one on warm. */
  private static void warmUp(Run run) {
    try (Topic scratch = run.readyTopic(12);
        var sender = new Sender(scratch, Goal.THROUGHPUT, Values.KIBIBYTE)) {
      sender.flood(run.duration(), LARGE_BYTES);
    }
  }

  /** Fills the topic to the size, and times the next half gigabyte. */
  private static double megabytesPerSecondAt(long bytes, Topic topic, Sender sender) {
    int valueBytes = Values.KIBIBYTE.bytes();
    sender.flood(Waiting.PATIENCE.multipliedBy(10), bytes - sender.sent() * valueBytes);
    topic.awaitReplicated();
    return Throughput.recordsPerSecond(topic, sender, Waiting.PATIENCE, SMALL_BYTES)
        * valueBytes
        / 1e6;
  }

  private static double restartMillis(NodeProcess node, Topic topic) {
    node.kill();
    long start = System.nanoTime();
    node.start();
    topic.awaitReplicated();
    return Experiment.millis(System.nanoTime() - start);
  }
}
