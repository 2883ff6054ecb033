package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.Position;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** The recent producers of Kafka's protocol that a partition remembers. */
final class KafkaProducerLimit implements Limit {
  private static final String TOPIC = "kafka-producers";
  private static final int PRODUCERS = 65_536;

  /** So many of them, the oldest, write in the rounds too. */
  private static final int ACTIVE = 1024;

  private final LimitCluster cluster;
  private final boolean awaitsRoom;
  private final Timeout remembered =
      new Timeout("the memory of a producer", Duration.ofMinutes(15));
  private final Map<Long, Long> firstOffsets = new ConcurrentHashMap<>();
  private Position partition = Position.getDefaultInstance();
  private List<Long> producers = List.of();

  private KafkaProducerLimit(LimitCluster cluster, boolean awaitsRoom) {
    this.cluster = cluster;
    this.awaitsRoom = awaitsRoom;
  }

  static Limit count(LimitCluster cluster) {
    return new KafkaProducerLimit(cluster, /* awaitsRoom= */ false);
  }

  /** It goes on until the idlest is forgotten, which makes room for another. */
  static Limit idleTime(LimitCluster cluster) {
    return new KafkaProducerLimit(cluster, /* awaitsRoom= */ true);
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create(TOPIC), 0);
    producers = Parallel.map(PRODUCERS, number -> KafkaWrites.initProducer(cluster, null));
    remembered.start();
    Parallel.forEach(producers, producer -> firstOffsets.put(producer, produce(producer, 0)));
  }

  @Override
  public void write(int round) {
    Parallel.forEach(producers.subList(0, ACTIVE), producer -> produce(producer, round));
  }

  @Override
  public void exceed() {
    var request =
        KafkaWrites.request(TOPIC, Map.of(0, batchOf(KafkaWrites.initProducer(cluster, null), 0)));
    cluster.kafka.expectRefusal(
        TOPIC, request, KafkaWrites.VERSION, Errors.NOT_ENOUGH_REPLICAS, PRODUCERS);
  }

  /** Those that come next have been idle for longest. */
  @Override
  public void verify() {
    Parallel.forEach(
        producers.subList(0, 2 * ACTIVE),
        producer ->
            Checks.expect(
                Objects.equals(produce(producer, 0), firstOffsets.get(producer)),
                "a retry to get its first offset"));
    Checks.expectCount(
        cluster.topics.endOf(partition), PRODUCERS + (long) ROUNDS * ACTIVE, "records");
    if (awaitsRoom) {
      long further = KafkaWrites.initProducer(cluster, null);
      remembered.expectEnd(() -> isAdmitted(further));
    }
  }

  private boolean isAdmitted(long producer) {
    var request = KafkaWrites.request(TOPIC, Map.of(0, batchOf(producer, 0)));
    return cluster
            .kafka
            .call(
                TOPIC,
                isRetry -> request,
                KafkaWrites.VERSION,
                Object.class,
                Set.of(Errors.NOT_ENOUGH_REPLICAS))
            .error()
        == Errors.NONE;
  }

  private long produce(long producer, int sequence) {
    return KafkaWrites.produce(cluster, TOPIC, batchOf(producer, sequence));
  }

  private static MemoryRecords batchOf(long producer, int sequence) {
    return MemoryRecords.withIdempotentRecords(
        Compression.NONE, producer, (short) 0, sequence, new SimpleRecord(new byte[1]));
  }
}
