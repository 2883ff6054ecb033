package dev.lockstep.lab.bench;

import dev.lockstep.lab.load.Schedule;
import dev.lockstep.lab.load.Sender;
import dev.lockstep.lab.load.Tail;
import dev.lockstep.lab.load.Values;
import dev.lockstep.lab.system.Goal;
import dev.lockstep.lab.system.Topic;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SynchronizedHistogram;

/** A steady load over all partitions, with a consumer following it. */
final class PacedLatency implements Experiment {
  private static final int PARTITIONS = 12;
  private static final int PER_SECOND = 5000;
  private static final int OPENING_RECORDS = 10 * PARTITIONS;

  @Override
  public List<Workload> yields() {
    return List.of(Workload.LATENCY_12, Workload.TAIL_12);
  }

  @Override
  public Needs needs() {
    return Needs.CLIENTS;
  }

  @Override
  public Map<Workload, Double> measure(Run run) {
    // While the consumer connects and the topic's files are new, nothing is recorded.
    Duration leadIn = run.duration().dividedBy(15);
    long records =
        OPENING_RECORDS + PER_SECOND * leadIn.plus(run.duration().dividedBy(3)).toMillis() / 1000;
    Histogram acknowledged = new SynchronizedHistogram(3);
    var delivered = new Histogram(3);
    try (Topic topic = run.readyTopic(PARTITIONS);
        var sender = new Sender(topic, Goal.LATENCY, Values.KIBIBYTE)) {
      sender.spread(OPENING_RECORDS);
      var schedule = new Schedule(System.nanoTime(), PER_SECOND);
      long recordFrom = schedule.startNanos() + leadIn.toNanos();
      CompletableFuture<Void> tail =
          Tail.follow(
              topic,
              Values.KIBIBYTE,
              records,
              sequence ->
                  record(
                      delivered,
                      schedule.dueAt(sequence - OPENING_RECORDS),
                      System.nanoTime(),
                      recordFrom));
      sender.pace(
          schedule,
          () -> sender.sent() < records,
          (due, now) -> record(acknowledged, due, now, recordFrom));
      tail.join();
    }
    return Map.of(
        Workload.LATENCY_12, Experiment.millis(acknowledged.getValueAtPercentile(99)),
        Workload.TAIL_12, Experiment.millis(delivered.getValueAtPercentile(99)));
  }

  private static void record(Histogram times, long due, long now, long recordFrom) {
    if (due - recordFrom >= 0) {
      times.recordValue(now - due);
    }
  }
}
