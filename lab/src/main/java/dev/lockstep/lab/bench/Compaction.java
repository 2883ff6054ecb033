package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Workload.COMPACTION;
import static dev.lockstep.lab.bench.Workload.COMPACTION_P99;
import static dev.lockstep.lab.bench.Workload.COMPACTION_P99_BEFORE;
import static dev.lockstep.lab.bench.Workload.COMPACTION_SLOWDOWN;
import static dev.lockstep.lab.bench.Workload.COMPACT_FILL;
import static dev.lockstep.lab.bench.Workload.COMPACT_FILL_SETTLE;

import com.google.common.base.Stopwatch;
import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Background;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Fills one partition with keys written ten times each, and compacts it under a steady writer. */
final class Compaction {
  static final Experiment EXPERIMENT =
      new Experiment(
          Experiment.Type.FULL_LOAD,
          run -> measure(run, /* cleans= */ true),
          COMPACTION,
          COMPACTION_P99_BEFORE,
          COMPACTION_P99,
          COMPACTION_SLOWDOWN,
          COMPACT_FILL,
          COMPACT_FILL_SETTLE);

  static final Experiment FILL_ONLY =
      new Experiment(
          Experiment.Type.FULL_LOAD,
          run -> measure(run, /* cleans= */ false),
          COMPACT_FILL,
          COMPACT_FILL_SETTLE);

  private static final int RECORDS = 10_000_000;
  private static final int RECORDS_PER_KEY = 10;
  private static final int PER_SECOND = 5000;
  private static final Payloads VALUES = new Payloads(100);

  /** Nodes are idle when together they take less than this share of a core in a sample. */
  private static final double IDLE_PERCENT = 40;

  private static final Duration IDLE_SAMPLE = Duration.ofMillis(500);

  /** In a row, since work that was put off may take a second to resume. */
  private static final int IDLE_SAMPLES = 4;

  private Compaction() {}

  private static void measure(Run run, boolean cleans) {
    int records = (int) run.scaled(RECORDS);
    var keys = new RepeatedKeys(records, Math.max(1, records / RECORDS_PER_KEY));
    try (Topic topic = run.readyTopic(1)) {
      topic.holdCompaction();
      try (var loader = new Sender(topic, ProducerProfile.THROUGHPUT, VALUES)) {
        Stopwatch clock = Stopwatch.createStarted();
        loader.load(keys);
        topic.awaitReplicated();
        run.report(COMPACT_FILL, Experiment.perSecond(records, clock.elapsed()));
        awaitIdle(run);
        if (!cleans) {
          loader.readBack();
          return;
        }
      }
      try (var writer = new Sender(topic, ProducerProfile.LATENCY, VALUES, records)) {
        topic.sealWith(() -> writer.spread(1));
        cleanUnderLoad(topic, records, writer, run);
        ReadVerifier.readBack(topic, VALUES, writer.sent(), keys.superseded());
      }
    }
  }

  /** Work that a system puts off must show in a figure, and must not raise the baseline. */
  private static void awaitIdle(Run run) {
    List<NodeProcess> processes = run.cluster().processes();
    if (processes.isEmpty()) {
      return;
    }
    long start = System.nanoTime();
    long busyNanos = 0;
    int idleSamples = 0;
    while (idleSamples < IDLE_SAMPLES && busyNanos < run.duration().multipliedBy(2).toNanos()) {
      if (Usage.cpuPercent(processes, () -> after(IDLE_SAMPLE).join()) < IDLE_PERCENT) {
        idleSamples++;
      } else {
        idleSamples = 0;
        busyNanos = System.nanoTime() - start;
      }
    }
    run.reportMillis(COMPACT_FILL_SETTLE, busyNanos);
  }

  private static void cleanUnderLoad(Topic topic, long records, Sender writer, Run run) {
    // The start of a new producer is neither the baseline nor the round.
    p99Until(after(run.duration().dividedBy(6)), writer);
    long before = p99Until(after(run.duration().dividedBy(3)), writer);

    long start = System.nanoTime();
    CompletableFuture<Void> cleaned = Background.run("compaction", () -> topic.compactTo(records));
    long during = p99Until(cleaned, writer);
    cleaned.join();
    // A replica that has this record has also done all that came before it.
    writer.spread(1);
    topic.awaitReplicated();

    run.reportMillis(COMPACTION, System.nanoTime() - start);
    run.reportMillis(COMPACTION_P99_BEFORE, before);
    run.reportMillis(COMPACTION_P99, during);
    run.report(COMPACTION_SLOWDOWN, (double) during / before);
  }

  private static long p99Until(Future<?> end, Sender writer) {
    return writer.paceUntil(end, PER_SECOND).getValueAtPercentile(99);
  }

  private static CompletableFuture<?> after(Duration time) {
    return new CompletableFuture<Boolean>()
        .completeOnTimeout(true, time.toMillis(), TimeUnit.MILLISECONDS);
  }
}
