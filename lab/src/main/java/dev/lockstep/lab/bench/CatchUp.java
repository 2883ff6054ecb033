package dev.lockstep.lab.bench;

import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/** A node returns with an empty disk, while a writer goes on at half the rate that filled it. */
final class CatchUp {
  static final Experiment EXPERIMENT =
      new Experiment(
          Experiment.Type.FAULT,
          CatchUp::measure,
          Workload.CATCH_UP,
          Workload.CATCH_UP_LOAD,
          Workload.CATCH_UP_DISK);

  private static final long BACKLOG_BYTES = 5_000_000_000L;
  private static final int VALUE_BYTES = Payloads.KIBIBYTE.bytes();
  private static final Duration POLL = Duration.ofMillis(200);

  /** A refill fails after this, and so many times as long as the backlog took to write. */
  private static final Duration START_ALLOWANCE = Duration.ofMinutes(1);

  private static final int MAX_FILL_TIMES = 6;

  private final Run run;
  private final Topic topic;
  private final NodeProcess wiped;
  private long peakBytes;

  private CatchUp(Run run, Topic topic) {
    this.run = run;
    this.topic = topic;
    wiped = run.cluster().nodes().get(0);
  }

  private static void measure(Run run) {
    try (Topic topic = run.readyTopic(12);
        var sender = new Sender(topic, ProducerProfile.THROUGHPUT, Payloads.KIBIBYTE)) {
      sender.toEachPartition();
      long backlog = run.scaled(BACKLOG_BYTES);
      double perSecond = Throughput.recordsPerSecond(topic, sender, Waiting.TIMEOUT, backlog);
      new CatchUp(run, topic).refill(sender, perSecond);
      topic.awaitReplicated();
      sender.readBack();
    }
  }

  private void refill(Sender sender, double fillPerSecond) {
    // It hands over what it leads, since the time to notice a death is another workload's.
    wiped.stop();
    run.cluster().wipe(wiped);
    sender.toEachPartition();

    long backlog = sender.sent();
    Duration limit = START_ALLOWANCE.plusSeconds((long) (MAX_FILL_TIMES * backlog / fillPerSecond));
    long start = System.nanoTime();
    wiped.start();
    var refilledAt = new AtomicLong();
    CompletableFuture<Void> refilled =
        Background.run(
            "refill",
            () -> {
              awaitRefill(backlog * VALUE_BYTES, limit);
              refilledAt.set(System.nanoTime());
            });
    long maxRecords = run.maxBytes() / VALUE_BYTES;
    sender.stream(
        new SendSchedule(start, (int) Math.ceil(fillPerSecond / 2)),
        () -> !refilled.isDone() && sender.sent() < maxRecords);
    Duration written = Duration.ofNanos(System.nanoTime() - start);
    refilled.join();
    if (sender.sent() >= maxRecords) {
      throw new LabException("The disk had no room to go on writing until the node caught up.");
    }
    run.reportMillis(Workload.CATCH_UP, refilledAt.get() - start);
    double megabytes = (sender.sent() - backlog) * VALUE_BYTES / 1e6;
    run.report(Workload.CATCH_UP_LOAD, Experiment.perSecond(megabytes, written));
    run.report(Workload.CATCH_UP_DISK, (double) peakBytes / (sender.sent() * VALUE_BYTES));
  }

  private void awaitRefill(long backlogBytes, Duration limit) {
    Optional<String> lastError =
        Waiting.poll(
            limit,
            POLL,
            failure -> !(failure instanceof LabException),
            NodeProcess.whileAlive(run.cluster().nodes(), () -> isRefilled(backlogBytes)));
    if (lastError.isPresent()) {
      throw new LabException(
          Waiting.timedOut("the wiped node to catch up", limit)
              + " It has %.1f GB, and a leader had up to %.1f GB."
                  .formatted(DataFiles.size(wiped.data()) / 1e9, peakBytes / 1e9)
              + lastError.get());
    }
  }

  /** Its size is asked too, since the others may still count it as in sync from before. */
  private boolean isRefilled(long backlogBytes) {
    for (NodeProcess node : run.cluster().nodes()) {
      if (!node.equals(wiped)) {
        peakBytes = Math.max(peakBytes, DataFiles.size(node.data()));
      }
    }
    return DataFiles.size(wiped.data()) >= backlogBytes && topic.isInSync();
  }
}
