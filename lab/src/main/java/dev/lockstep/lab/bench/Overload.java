package dev.lockstep.lab.bench;

import com.google.common.base.Stopwatch;
import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.support.Background;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** One producer at full speed saturates a cluster, so ten of them offer ten times what it takes. */
final class Overload {
  static final Experiment EXPERIMENT =
      new Experiment(
          Experiment.Type.MANY_CLIENTS,
          Overload::measure,
          Workload.OVERLOAD_12,
          Workload.OVERLOAD_12_ELECTIONS,
          Workload.OVERLOAD_12_RECOVERY);

  private static final int PRODUCERS = 10;
  private static final Duration PROBE = Duration.ofMillis(250);

  /** A p50 up to so many times the one before the load counts as normal. */
  private static final int NORMAL_FACTOR = 2;

  private Overload() {}

  private static void measure(Run run) {
    var senders = new ArrayList<Sender>();
    try (Topic topic = run.readyTopic(12)) {
      try {
        for (int writer = 0; writer <= PRODUCERS; writer++) {
          senders.add(
              new Sender(
                  topic.onNewConnections(),
                  writer == 0 ? ProducerProfile.ONE_IN_FLIGHT : ProducerProfile.THROUGHPUT,
                  new Payloads(Payloads.KIBIBYTE.bytes(), (byte) writer)));
        }
        Background.forEach("producer", senders, Sender::toEachPartition);
        overload(run, topic, senders.get(0), senders.subList(1, senders.size()));
      } finally {
        senders.forEach(Sender::close);
      }
      ReadVerifier.readBack(topic, senders);
    }
  }

  private static void overload(Run run, Topic topic, Sender probe, List<Sender> producers) {
    long usual = probe.oneAtATime(run.duration().dividedBy(10)).getValueAtPercentile(50);
    double best = recordsPerSecond(run, producers.subList(0, 1));
    topic.awaitReplicated();

    long epochs = topic.leaderEpochs();
    double useful = recordsPerSecond(run, producers);
    long end = System.nanoTime();
    run.cluster()
        .await(
            "p50 to be normal again",
            () -> probe.oneAtATime(PROBE).getValueAtPercentile(50) <= NORMAL_FACTOR * usual);
    run.reportMillis(Workload.OVERLOAD_12_RECOVERY, System.nanoTime() - end);
    run.report(Workload.OVERLOAD_12, useful / best);
    topic.awaitReplicated();
    run.report(Workload.OVERLOAD_12_ELECTIONS, (double) (topic.leaderEpochs() - epochs));
  }

  /** Until the last is acknowledged. */
  private static double recordsPerSecond(Run run, List<Sender> producers) {
    long before = producers.stream().mapToLong(Sender::sent).sum();
    long bytesEach = run.maxBytes() / 2 / producers.size();
    Stopwatch clock = Stopwatch.createStarted();
    Background.forEach("producer", producers, p -> p.flood(run.duration().dividedBy(2), bytesEach));
    long records = producers.stream().mapToLong(Sender::sent).sum() - before;
    return Experiment.perSecond((double) records, clock.elapsed());
  }
}
