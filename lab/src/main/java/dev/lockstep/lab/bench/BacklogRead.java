package dev.lockstep.lab.bench;

import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.support.Background;
import java.time.Duration;
import java.util.BitSet;
import java.util.concurrent.CompletableFuture;
import org.HdrHistogram.Histogram;

/** What a consumer of a backlog that is only on disk does to a steady writer of another topic. */
final class BacklogRead {
  static final Experiment EXPERIMENT =
      new Experiment(
          Experiment.Type.FULL_LOAD,
          BacklogRead::measure,
          Workload.BACKLOG_READ,
          Workload.BACKLOG_READ_P99_BEFORE,
          Workload.BACKLOG_READ_P99,
          Workload.BACKLOG_READ_RATE);

  private static final int PARTITIONS = 12;
  private static final int PER_SECOND = 5000;

  private BacklogRead() {}

  private static void measure(Run run) {
    try (Topic backlog = run.readyTopic(PARTITIONS);
        var loader = new Sender(backlog, ProducerProfile.THROUGHPUT, Payloads.KIBIBYTE);
        Topic live = run.readyTopic(PARTITIONS);
        var writer = new Sender(live, ProducerProfile.LATENCY, Payloads.KIBIBYTE)) {
      FanOut.loadBacklog(run, backlog, loader);
      run.cluster().nodes().forEach(node -> DataFiles.sync(node.data()));
      writer.toEachPartition();
      // What the load has left the system to do is no part of the baseline.
      writer.paceFor(run.duration().dividedBy(6), PER_SECOND);
      Duration measured = run.duration().dividedBy(3);
      long before = writer.paceFor(measured, PER_SECOND).getValueAtPercentile(99);

      Topic ownConnections = backlog.onNewConnections();
      var times = new Histogram(3);
      Duration read = Duration.ZERO;
      long passes = 0;
      for (; read.compareTo(measured) < 0; passes++) {
        read =
            read.plus(
                ColdRead.of(
                        run.cluster().nodes(),
                        loader,
                        () -> readBeside(writer, ownConnections, loader, times))
                    .took());
      }
      writer.readBack();

      long during = times.getValueAtPercentile(99);
      run.reportMillis(Workload.BACKLOG_READ_P99_BEFORE, before);
      run.reportMillis(Workload.BACKLOG_READ_P99, during);
      run.report(Workload.BACKLOG_READ, (double) during / before);
      double megabytes = passes * loader.sent() * loader.values().bytes() / 1e6;
      run.report(Workload.BACKLOG_READ_RATE, Experiment.perSecond(megabytes, read));
    }
  }

  /** Adds the writer's times, and returns how long the read took. */
  private static Duration readBeside(Sender writer, Topic backlog, Sender loader, Histogram times) {
    long start = System.nanoTime();
    CompletableFuture<Void> read =
        Background.run(
            "consumer",
            () -> ReadVerifier.readBack(backlog, loader.values(), loader.sent(), new BitSet()));
    times.add(writer.paceUntil(read, PER_SECOND));
    read.join();
    return Duration.ofNanos(System.nanoTime() - start);
  }
}
