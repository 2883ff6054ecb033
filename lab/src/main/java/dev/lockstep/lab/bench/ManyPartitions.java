package dev.lockstep.lab.bench;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Background;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Times a cluster's start; then gives it many partitions, lets it idle, and kills a node.
 *
 * @param creation null if that time is not reported
 */
record ManyPartitions(
    int partitions,
    @Nullable Workload creation,
    Workload idle,
    Workload memory,
    Workload failover) {
  static final Experiment THOUSAND =
      new ManyPartitions(
              1000, null, Workload.IDLE_1000, Workload.IDLE_1000_MEMORY, Workload.FAILOVER_1000)
          .experiment();
  static final Experiment TEN_THOUSAND =
      new ManyPartitions(
              10_000,
              Workload.PARTITIONS_10000,
              Workload.IDLE_10000,
              Workload.IDLE_10000_MEMORY,
              Workload.PARTITIONS_10000_FAILOVER)
          .experiment();

  /** Below Lockstep's limit for one topic. */
  private static final int MAX_IN_TOPIC = 2500;

  private static final Payloads VALUES = new Payloads(100);

  private Experiment experiment() {
    return new Experiment(
        Experiment.Type.FRESH_CLUSTER,
        this::measure,
        Stream.concat(Stream.ofNullable(creation), Stream.of(idle, memory, failover)).toList());
  }

  /** The topics are not deleted one by one: they go with the cluster. */
  private void measure(Run run) {
    run.cluster().checkRoomFor(partitions);
    ColdStart.measure(run);
    var topics = new ArrayList<Topic>();
    var senders = new ArrayList<Sender>();
    try {
      long start = System.nanoTime();
      for (int left = partitions; left > 0; left -= MAX_IN_TOPIC) {
        Topic topic =
            run.cluster().createTopic(Math.min(left, MAX_IN_TOPIC), run.system().topicSettings());
        topics.add(topic);
        senders.add(new Sender(topic, ProducerProfile.MANY_PARTITIONS, VALUES));
      }
      Background.forEach("writer", senders, Sender::toEachPartition);
      if (creation != null) {
        run.reportMillis(creation, System.nanoTime() - start);
      }
      topics.forEach(Topic::awaitReplicated);
      measureIdle(run);

      long killedAt = System.nanoTime();
      run.cluster().nodes().get(0).kill();
      Background.forEach("writer", senders, Sender::toEachPartition);
      run.reportMillis(failover, System.nanoTime() - killedAt);
      Background.forEach("reader", senders, Sender::readBack);
    } finally {
      senders.forEach(Sender::close);
    }
  }

  private void measureIdle(Run run) {
    List<NodeProcess> nodes = run.cluster().nodes();
    // The compiler is still busy with what has just run, and for longer after many partitions.
    Uninterruptibles.sleepUninterruptibly(run.duration().dividedBy(partitions > 1000 ? 1 : 6));
    double percent =
        Usage.cpuPercent(
            nodes, () -> Uninterruptibles.sleepUninterruptibly(run.duration().dividedBy(3)));
    run.report(idle, percent / nodes.size());
    run.report(memory, Usage.meanResidentMebibytes(nodes));
  }
}
