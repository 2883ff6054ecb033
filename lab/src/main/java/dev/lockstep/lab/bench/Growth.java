package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Workload.GROWTH_LARGE;
import static dev.lockstep.lab.bench.Workload.GROWTH_LARGE_MEMORY;
import static dev.lockstep.lab.bench.Workload.GROWTH_LARGE_RESTART;
import static dev.lockstep.lab.bench.Workload.GROWTH_SMALL;
import static dev.lockstep.lab.bench.Workload.GROWTH_SMALL_MEMORY;
import static dev.lockstep.lab.bench.Workload.GROWTH_SMALL_RESTART;

import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Waiting;
import java.util.List;

/** Whether Lockstep stays the same with ten times the data. */
final class Growth {
  static final Experiment EXPERIMENT =
      new Experiment(
          Experiment.Type.FRESH_LOCKSTEP,
          Growth::measure,
          GROWTH_SMALL,
          GROWTH_LARGE,
          GROWTH_SMALL_MEMORY,
          GROWTH_LARGE_MEMORY,
          GROWTH_SMALL_RESTART,
          GROWTH_LARGE_RESTART);

  static final long SMALL_BYTES = 500_000_000;
  static final long LARGE_BYTES = 10 * SMALL_BYTES;

  private Growth() {}

  private static void measure(Run run) {
    List<NodeProcess> nodes = run.cluster().nodes();
    // On a topic of its own: a restart would leave the larger size a cold node that leads nothing.
    try (Topic small = run.readyTopic(12);
        var sender = new Sender(small, ProducerProfile.THROUGHPUT, Payloads.KIBIBYTE)) {
      megabytesPerSecondAt(SMALL_BYTES, small, sender);
      run.reportMillis(GROWTH_SMALL_RESTART, restartNanos(nodes.get(0), small));
    }
    warmUp(run);
    Topic topic = run.readyTopic(12);
    try (var sender = new Sender(topic, ProducerProfile.THROUGHPUT, Payloads.KIBIBYTE)) {
      run.report(GROWTH_SMALL, megabytesPerSecondAt(SMALL_BYTES, topic, sender));
      run.report(GROWTH_SMALL_MEMORY, Usage.meanResidentMebibytes(nodes));
      run.report(GROWTH_LARGE, megabytesPerSecondAt(LARGE_BYTES, topic, sender));
      run.report(GROWTH_LARGE_MEMORY, Usage.meanResidentMebibytes(nodes));
      run.reportMillis(GROWTH_LARGE_RESTART, restartNanos(nodes.get(0), topic));
      sender.readBack();
    }
  }

  /** Otherwise the small size would be measured on cold code, and the large one on warm. */
  private static void warmUp(Run run) {
    try (Topic scratch = run.readyTopic(12);
        var sender = new Sender(scratch, ProducerProfile.THROUGHPUT, Payloads.KIBIBYTE)) {
      sender.flood(run.duration(), LARGE_BYTES);
    }
  }

  /** Fills the topic to the size, and times the next half gigabyte. */
  private static double megabytesPerSecondAt(long bytes, Topic topic, Sender sender) {
    int valueBytes = Payloads.KIBIBYTE.bytes();
    sender.flood(Waiting.TIMEOUT.multipliedBy(10), bytes - sender.sent() * valueBytes);
    topic.awaitReplicated();
    return Throughput.recordsPerSecond(topic, sender, Waiting.TIMEOUT, SMALL_BYTES)
        * valueBytes
        / 1e6;
  }

  private static long restartNanos(NodeProcess node, Topic topic) {
    node.kill();
    long start = System.nanoTime();
    node.start();
    topic.awaitReplicated();
    return System.nanoTime() - start;
  }
}
