package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Workload.COMPACTION;
import static dev.lockstep.lab.bench.Workload.COMPACTION_LOAD;
import static dev.lockstep.lab.bench.Workload.COMPACTION_P99;
import static dev.lockstep.lab.bench.Workload.COMPACTION_P99_BEFORE;
import static dev.lockstep.lab.bench.Workload.COMPACTION_SLOWDOWN;

import dev.lockstep.lab.bench.Experiment.Needs;
import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.load.ReadCheck;
import dev.lockstep.lab.load.RepeatedKeys;
import dev.lockstep.lab.load.Schedule;
import dev.lockstep.lab.load.Sender;
import dev.lockstep.lab.load.Values;
import dev.lockstep.lab.system.Goal;
import dev.lockstep.lab.system.Topic;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SynchronizedHistogram;

/** Fills one partition with keys written ten times each, and compacts it under a steady writer. */
final class Compaction implements Experiment {
  private static final int RECORDS = 10_000_000;
  private static final int RECORDS_PER_KEY = 10;
  private static final int PER_SECOND = 5000;
  private static final Values VALUES = new Values(100);

  /** A shorter run, such as a warm-up, has fewer records in proportion. */
  private static final Duration FULL_DURATION = Duration.ofSeconds(30);

  @Override
  public List<Workload> yields() {
    return List.of(
        COMPACTION, COMPACTION_P99_BEFORE, COMPACTION_P99, COMPACTION_SLOWDOWN, COMPACTION_LOAD);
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
    int records =
        (int) Math.min(RECORDS, RECORDS * run.duration().toMillis() / FULL_DURATION.toMillis());
    var keys = new RepeatedKeys(records, Math.max(1, records / RECORDS_PER_KEY));
    try (Topic topic = run.readyTopic(1)) {
      topic.holdCompaction();
      try (var loader = new Sender(topic, Goal.THROUGHPUT, VALUES)) {
        long start = System.nanoTime();
        loader.load(keys);
        topic.awaitReplicated();
        figures.put(
            COMPACTION_LOAD,
            Experiment.perSecond(records, Duration.ofNanos(System.nanoTime() - start)));
      }
      try (var writer = new Sender(topic, Goal.LATENCY, VALUES, records)) {
        topic.sealWith(() -> writer.spread(1));
        cleanUnderLoad(topic, records, writer, run.duration(), figures);
        ReadCheck.readBack(topic, VALUES, writer.sent(), keys.overruled());
      }
    }
    return figures;
  }

  private static void cleanUnderLoad(
      Topic topic, long records, Sender writer, Duration duration, Map<Workload, Double> figures) {
    // What the load has left the system to do is neither the baseline nor the round.
    p99Until(after(duration.dividedBy(6)), writer);
    double before = p99Until(after(duration.dividedBy(3)), writer);

    long start = System.nanoTime();
    CompletableFuture<Void> cleaned =
        CompletableFuture.runAsync(
            () -> topic.compactTo(records), task -> new Thread(task, "compaction").start());
    double during = p99Until(cleaned, writer);
    cleaned.join();
    // A replica that has this record has also done all that came before it.
    writer.spread(1);
    topic.awaitReplicated();

    figures.put(COMPACTION, Experiment.millis(System.nanoTime() - start));
    figures.put(COMPACTION_P99_BEFORE, before);
    figures.put(COMPACTION_P99, during);
    figures.put(COMPACTION_SLOWDOWN, during / before);
  }

  private static double p99Until(Future<?> end, Sender writer) {
    Histogram times = new SynchronizedHistogram(3);
    writer.pace(
        new Schedule(System.nanoTime(), PER_SECOND),
        () -> !end.isDone(),
        (due, now) -> times.recordValue(now - due));
    return Experiment.millis(times.getValueAtPercentile(99));
  }

  private static Future<?> after(Duration time) {
    return new CompletableFuture<Boolean>()
        .completeOnTimeout(true, time.toMillis(), TimeUnit.MILLISECONDS);
  }
}
