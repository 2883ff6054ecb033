package dev.lockstep.lab.limits;

import static dev.lockstep.lab.limits.LimitCluster.SURVIVOR;
import static dev.lockstep.lab.limits.LimitCluster.VICTIM;

import com.google.common.base.Suppliers;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.host.NodeProcess;
import java.util.function.Supplier;

/**
 * The Raft log that one leader keeps for a follower. First the follower is frozen for less than
 * that, and must catch up from the log. Then it is dead for more, and must fetch snapshots.
 */
final class RetainedLogLimit implements Limit {

  /** Far less than what the frozen follower is owed in bytes. */
  private static final int HEAP_MIB = 384;

  private final LimitCluster cluster;
  private final String topic;
  private final int partitions;
  private final int within;
  private final int beyond;
  private final Supplier<NumberedRecords> records;

  /** The counts of records are for all partitions together. */
  private RetainedLogLimit(
      LimitCluster cluster, String topic, int partitions, int valueBytes, int within, int beyond) {
    this.cluster = cluster;
    this.topic = topic;
    this.partitions = partitions;
    this.within = within;
    this.beyond = beyond;
    records = Suppliers.memoize(() -> NumberedRecords.at(SURVIVOR, cluster, topic, valueBytes));
  }

  /** The log is purged at a snapshot, in whole segments: hence 896 MiB, and 1.5 GiB. */
  static Limit bytes(LimitCluster cluster) {
    return new RetainedLogLimit(cluster, "retained-bytes", 128, 256 << 10, 4 * 896, 4 * 1536);
  }

  /** A snapshot comes at least every 100,000 entries. */
  static Limit entries(LimitCluster cluster) {
    return new RetainedLogLimit(cluster, "retained-entries", 256, Integer.BYTES, 180_000, 310_000);
  }

  @Override
  public void reach() {
    cluster.topics.create(topic, Cluster.NODES.size() * partitions, 3);
    Checks.expectCount(records.get().partitions.size(), partitions, "partitions at one leader");
    records.get().append(1);
    awaitCaughtUp();
  }

  @Override
  public void write(int round) {
    if (round == ROUNDS) {
      records.get().append(beyond / partitions);
      return;
    }
    NodeProcess follower = cluster.testbed.process(VICTIM);
    try (Producer producer = cluster.client().producer().build()) {
      // It registers with the controller, which may be the follower.
      records.get().append(producer, 1);
      follower.pause();
      records.get().append(producer, within / partitions);
      Checks.expectHeapBelow(HEAP_MIB, cluster, SURVIVOR);
    } finally {
      follower.resume();
    }
    awaitCaughtUp();
    Checks.expectCount(transfers(), 0, "snapshot transfers");
  }

  /** The last round does. */
  @Override
  public void exceed() {}

  /** With the bytes, it reads many times what the read cache holds. */
  @Override
  public void verify() {
    awaitCaughtUp();
    cluster.await("a snapshot transfer of each partition", () -> transfers() >= partitions);
    records.get().expectAllAt(VICTIM);
  }

  private void awaitCaughtUp() {
    cluster.awaitHealthy();
    cluster.await(
        "the follower to have every record",
        () ->
            cluster.topics.describe(topic).stream()
                    .flatMap(status -> status.getReplicasList().stream())
                    .filter(
                        replica ->
                            replica.getNode().equals(VICTIM)
                                && replica.getEndOffset() == records.get().count())
                    .count()
                == partitions);
  }

  /** Since the follower started. */
  private long transfers() {
    return cluster
        .diagnostics(VICTIM, "log.txt")
        .filter(line -> line.contains(topic) && line.contains("has caught up"))
        .count();
  }
}
