package dev.lockstep.lab.bench;

import dev.lockstep.lab.bench.Experiment.Needs;
import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.load.Sender;
import dev.lockstep.lab.load.Values;
import dev.lockstep.lab.system.Goal;
import dev.lockstep.lab.system.Topic;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Writes as fast as possible, until every replica has everything, and then reads it back. */
record Throughput(Workload workload, int partitions, Values values, boolean timesReads)
    implements Experiment {
  /** A cold read that takes less than this share from the disk was not cold. */
  private static final double MIN_COLD_SHARE = 0.8;

  /** What a system may keep in its own memory. */
  private static final long OWN_CACHE_BYTES = 400 << 20;

  @Override
  public List<Workload> yields() {
    return timesReads
        ? List.of(workload, Workload.CONSUME_12, Workload.CONSUME_12_WARM)
        : List.of(workload);
  }

  @Override
  public Needs needs() {
    return Needs.CLIENTS;
  }

  @Override
  public boolean floods() {
    return true;
  }

  @Override
  public Map<Workload, Double> measure(Run run) {
    var figures = new EnumMap<Workload, Double>(Workload.class);
    boolean small = workload == Workload.SMALL_12;
    try (Topic topic = run.readyTopic(partitions);
        var sender = new Sender(topic, Goal.THROUGHPUT, values)) {
      // Connections and the producer's id are not part of the figure.
      sender.spread(10 * partitions);
      double perSecond =
          recordsPerSecond(
              topic, sender, small ? run.duration().dividedBy(3) : run.duration(), run.maxBytes());
      figures.put(workload, small ? perSecond : perSecond * values.bytes() / 1e6);

      double megabytes = sender.sent() * values.bytes() / 1e6;
      List<NodeProcess> nodes = run.cluster().nodes();
      if (timesReads && !nodes.isEmpty()) {
        figures.put(Workload.CONSUME_12, Experiment.perSecond(megabytes, readCold(sender, nodes)));
      }
      Duration warm = sender.readBack();
      if (timesReads) {
        figures.put(Workload.CONSUME_12_WARM, Experiment.perSecond(megabytes, warm));
      }
    }
    return figures;
  }

  /**
   * A majority's speed would flatter Lockstep, so the clock runs until the last replica is done.
   */
  static double recordsPerSecond(Topic topic, Sender sender, Duration duration, long maxBytes) {
    long before = sender.sent();
    long start = System.nanoTime();
    sender.flood(duration, maxBytes);
    topic.awaitReplicated();
    return Experiment.perSecond(
        (double) (sender.sent() - before), Duration.ofNanos(System.nanoTime() - start));
  }

  private Duration readCold(Sender sender, List<NodeProcess> nodes) {
    nodes.forEach(node -> DataFiles.evict(node.data()));
    long before = nodes.stream().mapToLong(NodeProcess::bytesReadFromDisk).sum();
    Duration took = sender.readBack();
    long fromDisk = nodes.stream().mapToLong(NodeProcess::bytesReadFromDisk).sum() - before;
    long bytes = sender.sent() * values.bytes();
    if (fromDisk < MIN_COLD_SHARE * (bytes - OWN_CACHE_BYTES)) {
      throw new LabException(
          "Only %s of %s bytes came from the disk: the page cache was not emptied."
              .formatted(fromDisk, bytes));
    }
    return took;
  }
}
