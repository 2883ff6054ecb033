package dev.lockstep.lab.limits;

import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.host.Programs;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * The partitions that {@code cluster status} details, when the dead node holds up the compaction of
 * more.
 */
final class StatusLimit implements Limit {

  private static final String TOPIC = "troubled";
  private static final int LISTED = 1000;
  private static final int SHOWN = 20;

  private final LimitCluster cluster;

  StatusLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    cluster
        .admin()
        .createTopic(
            NewTopic.named(TOPIC)
                .withPartitions(LISTED + 1)
                .withSettings(Map.of("cleanup.policy", "compact")));
  }

  @Override
  public void write(int round) {
    try (Producer producer = cluster.client().producer().build()) {
      IntStream.rangeClosed(0, LISTED)
          .mapToObj(
              number ->
                  producer.send(
                      ProducerRecord.of(TOPIC, new byte[1], new byte[1]).withPartition(number)))
          .toList()
          .forEach(CompletableFuture::join);
    }
    if (round == ROUNDS) {
      cluster.admin().compact(TOPIC);
      cluster.await(
          "all rounds to be held",
          () -> cluster.admin().describeCluster().heldPartitions() > LISTED);
      Checks.expectCount(
          cluster.admin().describeCluster().troubled().size(), LISTED, "partitions in the status");
      String text =
          Programs.run(
              LockstepCluster.LAUNCHER.toString(),
              "cluster",
              "status",
              "--servers=" + cluster.servers());
      Checks.expectCount(
          text.lines().filter(line -> line.contains(TOPIC)).count(),
          SHOWN,
          "partitions in its text");
    }
  }

  /** The last round does. */
  @Override
  public void exceed() {}

  @Override
  public void verify() {
    cluster.await(
        "every partition to be compacted",
        () ->
            cluster.topics.describe(TOPIC).stream()
                .allMatch(status -> status.getCompaction().getCleanedOffset() == ROUNDS));
  }
}
