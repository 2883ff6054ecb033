package dev.lockstep.lab.bench;

import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** Eight consumers start together, and each reads all of one backlog that is only on disk. */
final class FanOut {
  static final Experiment EXPERIMENT =
      new Experiment(
          Experiment.Type.FULL_LOAD, FanOut::measure, Workload.FANOUT_8, Workload.FANOUT_8_DISK);

  private static final int CONSUMERS = 8;
  private static final long BACKLOG_BYTES = 3_000_000_000L;

  private FanOut() {}

  private static void measure(Run run) {
    try (Topic topic = run.readyTopic(12);
        var sender = new Sender(topic, ProducerProfile.THROUGHPUT, Payloads.KIBIBYTE)) {
      loadBacklog(run, topic, sender);
      ColdRead read = ColdRead.of(run.cluster().nodes(), sender, () -> readTogether(topic, sender));
      double megabytes = CONSUMERS * sender.sent() * sender.values().bytes() / 1e6;
      run.report(Workload.FANOUT_8, Experiment.perSecond(megabytes, read.took()));
      run.report(Workload.FANOUT_8_DISK, read.diskShare());
    }
  }

  static void loadBacklog(Run run, Topic topic, Sender sender) {
    sender.toEachPartition();
    sender.flood(Waiting.TIMEOUT, Math.min(run.scaled(BACKLOG_BYTES), run.maxBytes()));
    topic.awaitReplicated();
  }

  private static Duration readTogether(Topic topic, Sender sender) {
    List<Topic> connections = Stream.generate(topic::onNewConnections).limit(CONSUMERS).toList();
    return Collections.max(
        Background.map(
            "consumer",
            connections,
            own -> ReadVerifier.readBack(own, sender.values(), sender.sent(), new BitSet())));
  }
}
