package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Experiment.Type.FULL_LOAD;
import static dev.lockstep.lab.bench.Experiment.Type.STEADY_LOAD;

import com.google.common.base.Stopwatch;
import com.google.common.collect.ImmutableList;
import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.driver.TransactionDriver;
import dev.lockstep.lab.host.NodeProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** Writes as fast as possible, until every replica has everything, and then reads it back. */
record Throughput(Workload workload, int partitions, Payloads values, boolean timesReads) {
  static final Experiment TRANSACTIONS =
      new Experiment(STEADY_LOAD, Throughput::commits, Workload.TRANSACTIONS);
  static final ImmutableList<Workload> READS =
      ImmutableList.of(Workload.CONSUME_12, Workload.CONSUME_12_WARM);

  /** For a plan that has no load of its own. */
  static final Experiment WARM_UP = of(Workload.BULK_12, 12, Payloads.KIBIBYTE, false);

  private static final int TRANSACTION_PARTITIONS = 3;

  static Experiment of(Workload workload, int partitions, Payloads values, boolean timesReads) {
    var workloads = new ArrayList<>(List.of(workload));
    workloads.addAll(timesReads ? READS : List.of());
    return new Experiment(
        FULL_LOAD, new Throughput(workload, partitions, values, timesReads)::measure, workloads);
  }

  private void measure(Run run) {
    boolean small = workload == Workload.SMALL_12;
    ProducerProfile profile =
        workload == Workload.DEFAULTS_12 ? ProducerProfile.DEFAULTS : ProducerProfile.THROUGHPUT;
    try (Topic topic = run.readyTopic(partitions);
        var sender = new Sender(topic, profile, values)) {
      // Connections and the producer's id are not part of the figure.
      sender.spread(10 * partitions);
      double perSecond =
          recordsPerSecond(
              topic, sender, small ? run.duration().dividedBy(3) : run.duration(), run.maxBytes());
      run.report(workload, small ? perSecond : perSecond * values.bytes() / 1e6);

      double megabytes = sender.sent() * values.bytes() / 1e6;
      List<NodeProcess> nodes = run.cluster().nodes();
      if (timesReads && !nodes.isEmpty()) {
        ColdRead cold = ColdRead.of(nodes, sender, sender::readBack);
        run.report(Workload.CONSUME_12, Experiment.perSecond(megabytes, cold.took()));
      }
      Duration warm = sender.readBack();
      if (timesReads) {
        run.report(Workload.CONSUME_12_WARM, Experiment.perSecond(megabytes, warm));
      }
    }
  }

  /** A majority's speed would favour Lockstep, so the clock runs until the last replica is done. */
  static double recordsPerSecond(Topic topic, Sender sender, Duration duration, long maxBytes) {
    long before = sender.sent();
    long start = System.nanoTime();
    sender.flood(duration, maxBytes);
    topic.awaitReplicated();
    return Experiment.perSecond(
        (double) (sender.sent() - before), Duration.ofNanos(System.nanoTime() - start));
  }

  /** How many small transactions one producer gets through, one after another. */
  private static void commits(Run run) {
    try (Topic topic = run.readyTopic(TRANSACTION_PARTITIONS);
        TransactionDriver producer = topic.transactions()) {
      commit(producer, topic, 0);
      long timed = 0;
      Stopwatch clock = Stopwatch.createStarted();
      while (clock.elapsed().compareTo(run.duration().dividedBy(3)) < 0) {
        commit(producer, topic, ++timed);
      }
      run.report(Workload.TRANSACTIONS, Experiment.perSecond((double) timed, clock.elapsed()));
      ReadVerifier.readBack(
          topic, Payloads.KIBIBYTE, (timed + 1) * topic.partitions(), new BitSet());
    }
  }

  private static void commit(TransactionDriver producer, Topic topic, long number) {
    producer.begin();
    for (int partition = 0; partition < topic.partitions(); partition++) {
      var value = new byte[Payloads.KIBIBYTE.bytes()];
      Payloads.KIBIBYTE.fill(number * topic.partitions() + partition, value);
      producer.send(topic.name(), partition, value);
    }
    producer.commit();
  }
}
