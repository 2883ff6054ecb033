package dev.lockstep.lab.limits;

import com.google.common.primitives.Ints;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.support.Waiting;
import java.util.List;
import java.util.Map;

/**
 * Bursts of more keys than one step of indexing takes. Each round overwrites half of the last
 * one's.
 */
final class KeyIndexLimit implements Limit {

  private static final String TOPIC = "indexed";
  private static final int KEYS = 1_500_000;
  private static final int ALL_KEYS = KEYS + (ROUNDS - 1) * KEYS / 2;

  /** More at once than the two that may wait for the index. */
  private static final int LOOKUPS = 32;

  private final LimitCluster cluster;

  KeyIndexLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    cluster
        .admin()
        .createTopic(NewTopic.named(TOPIC).withSettings(Map.of("cleanup.policy", "compact")));
  }

  @Override
  public void write(int round) {
    int first = (round - 1) * KEYS / 2;
    try (Producer producer = cluster.client().producer().build()) {
      for (int key = first; key < first + KEYS; key++) {
        // A record that fails is missed by the lookups, or by the count at the end.
        var unused =
            producer.send(ProducerRecord.of(TOPIC, Ints.toByteArray(key), Ints.toByteArray(round)));
      }
    }
    Parallel.forEach(
        LOOKUPS,
        number -> {
          int place = (number + 1) * (KEYS / LOOKUPS) - 1;
          long offset =
              cluster.client().get(TOPIC, Ints.toByteArray(first + place)).orElseThrow().offset();
          Checks.expect(offset == (round - 1L) * KEYS + place, "a key's latest record");
        });
  }

  /** Each round does. */
  @Override
  public void exceed() {}

  @Override
  public void verify() {
    cluster.admin().awaitCompaction(cluster.admin().compact(TOPIC), Waiting.TIMEOUT);
    cluster.await(
        "one record for each key at the restarted node", () -> countRecords() == ALL_KEYS);
  }

  private long countRecords() {
    try (Consumer consumer = cluster.client().consumer().replica(LimitCluster.VICTIM).build()) {
      var partition = new TopicPartition(TOPIC, 0);
      consumer.assign(List.of(partition));
      long count = 0;
      while (consumer.position(partition) < (long) ROUNDS * KEYS) {
        int polled = consumer.poll(GrpcCalls.TIMEOUT).size();
        Checks.expect(polled > 0, "more than " + count + " records");
        count += polled;
      }
      return count;
    }
  }
}
