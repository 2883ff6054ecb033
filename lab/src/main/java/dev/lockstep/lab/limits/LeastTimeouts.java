package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableMap;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.function.Supplier;

/** Four nodes with the shortest timeouts that they accept. */
final class LeastTimeouts implements Limit {
  static final ImmutableMap<String, String> SETTINGS =
      ImmutableMap.of(
          "failure-timeout",
          "200ms",
          "request-timeout",
          "200ms",
          "producer-expiry",
          "1s",
          "replace-after",
          "1s");

  private static final String TOPIC = "least-timeouts";
  private static final int RECORDS = 300;

  /** For a partition to notice that time has passed, and for a small replica to be copied. */
  private static final Duration SOON = Duration.ofSeconds(20);

  private final LimitCluster cluster;
  private final Supplier<NumberedRecords> records;

  LeastTimeouts(LimitCluster cluster) {
    this.cluster = cluster;
    records =
        Suppliers.memoize(
            () ->
                NumberedRecords.inNew(
                    cluster.client(),
                    NewTopic.named(TOPIC).withPartitions(12).withReplicas(3),
                    1000));
  }

  @Override
  public void reach() {
    records.get().append(1);
    Checks.expect(isPlacedOnVictim(), "replicas on the node that is to die");
  }

  private boolean isPlacedOnVictim() {
    return cluster.topics.describe(TOPIC).stream()
        .flatMap(status -> status.getReplicasList().stream())
        .anyMatch(replica -> replica.getNode().equals(LimitCluster.VICTIM));
  }

  @Override
  public void write(int round) {
    records.get().append(RECORDS);
    if (round == ROUNDS) {
      Waiting.until("the dead node to be replaced", SOON, () -> !isPlacedOnVictim());
    }
    Position partition = Topics.partition(cluster.topics.create("idle-producer-" + round), 0);
    Stopwatch idle = Stopwatch.createStarted();
    ExpiryLimit.Subject producer = Expiries.producerAt(cluster, partition);
    Waiting.until("an idle producer to expire", SOON, () -> !producer.isKept());
    Checks.expect(idle.elapsed().toSeconds() >= 1, "a producer to be kept longer than " + idle);
  }

  @Override
  public void exceed() {
    SETTINGS.forEach(
        (setting, least) -> {
          String less = least.equals("1s") ? "999ms" : "199ms";
          String refusal = cluster.refusalOfStart("--id=less", "--" + setting + "=" + less);
          Checks.expectRefusal(() -> refusal, setting, "at least");
        });
  }

  @Override
  public void verify() {
    try (Consumer consumer = cluster.client().consumer().build()) {
      consumer.assign(records.get().partitions);
      records.get().expectRest(consumer, 0);
    }
  }
}
