package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Experiment.Type.STEADY_LOAD;

import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SynchronizedHistogram;

/** How long a record takes, alone and under a steady load. */
final class Latency {
  static final Experiment ONE_IN_FLIGHT =
      new Experiment(STEADY_LOAD, Latency::oneInFlight, Workload.SINGLE);
  static final Experiment PACED =
      new Experiment(STEADY_LOAD, Latency::paced, Workload.LATENCY_12, Workload.TAIL_12);

  static final Experiment LONE_RECORDS =
      new Experiment(STEADY_LOAD, Latency::loneRecords, Workload.CPU_500);

  /** In nanoseconds. */
  record Percentiles(long acknowledged, long delivered) {}

  private static final int LONE_PER_SECOND = 500;
  private static final int PARTITIONS = 12;
  private static final int PER_SECOND = 5000;
  private static final int OPENING_RECORDS = 10 * PARTITIONS;

  private Latency() {}

  private static void oneInFlight(Run run) {
    try (Topic topic = run.readyTopic(1);
        var sender = new Sender(topic, ProducerProfile.ONE_IN_FLIGHT, Payloads.KIBIBYTE)) {
      sender.spread(1);
      Histogram times = sender.oneAtATime(run.duration().dividedBy(6));
      sender.readBack();
      run.reportMillis(Workload.SINGLE, times.getValueAtPercentile(50));
    }
  }

  /** With no linger, so that a record travels alone unless the system falls behind. */
  private static void loneRecords(Run run) {
    try (Topic topic = run.readyTopic(PARTITIONS);
        var sender = new Sender(topic, ProducerProfile.ONE_IN_FLIGHT, Payloads.KIBIBYTE)) {
      sender.toEachPartition();
      sender.paceFor(run.duration().dividedBy(15), LONE_PER_SECOND);
      run.report(
          Workload.CPU_500,
          Usage.cpuPercent(
              run.cluster().processes(),
              () -> sender.paceFor(run.duration().dividedBy(3), LONE_PER_SECOND)));
      sender.readBack();
    }
  }

  private static void paced(Run run) {
    // While the consumer connects and the topic's files are new, nothing is recorded.
    Percentiles p99 = pacedP99(run, run.duration().dividedBy(15), run.duration().dividedBy(3));
    run.reportMillis(Workload.LATENCY_12, p99.acknowledged());
    run.reportMillis(Workload.TAIL_12, p99.delivered());
  }

  /** Over all partitions, with a consumer following. */
  static Percentiles pacedP99(Run run, Duration leadIn, Duration recorded) {
    long records = OPENING_RECORDS + PER_SECOND * leadIn.plus(recorded).toMillis() / 1000;
    Histogram acknowledged = new SynchronizedHistogram(3);
    var delivered = new Histogram(3);
    try (Topic topic = run.readyTopic(PARTITIONS);
        var sender = new Sender(topic, ProducerProfile.LATENCY, Payloads.KIBIBYTE)) {
      sender.spread(OPENING_RECORDS);
      var schedule = new SendSchedule(System.nanoTime(), PER_SECOND);
      long recordFrom = schedule.startNanos() + leadIn.toNanos();
      LongConsumer arrived =
          sequence ->
              record(
                  delivered,
                  schedule.dueAt(sequence - OPENING_RECORDS),
                  System.nanoTime(),
                  recordFrom);
      CompletableFuture<Void> tail =
          ReadVerifier.follow(topic, Payloads.KIBIBYTE, records, arrived);
      sender.pace(
          schedule,
          () -> sender.sent() < records,
          (due, now) -> record(acknowledged, due, now, recordFrom));
      tail.join();
    }
    return new Percentiles(
        acknowledged.getValueAtPercentile(99), delivered.getValueAtPercentile(99));
  }

  private static void record(Histogram times, long due, long now, long recordFrom) {
    if (due - recordFrom >= 0) {
      times.recordValue(now - due);
    }
  }
}
