package dev.lockstep.client;

import static dev.lockstep.client.Orders.ORDERS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Partitions 0 and 3 have one leader, and so begin on one stream. */
@Timeout(60)
class PauseTest {
  private static final TopicPartition FIRST = new TopicPartition(ORDERS, 0);
  private static final TopicPartition NEIGHBOUR = new TopicPartition(ORDERS, 3);
  private static final Duration SHORT = Duration.ofMillis(200);

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();
  private final Consumer consumer = cluster.connect().consumer().maxPollRecords(2).build();

  @BeforeEach
  void createTopic() {
    cluster.ensureTopic(ORDERS, 7);
    consumer.assign(List.of(FIRST, NEIGHBOUR));
  }

  private void store(TopicPartition partition, int batches, String... values) {
    EncodedBatch batch =
        ModelPartition.encode(
            Stream.of(values)
                .map(value -> Record.newBuilder().setValue(ByteString.copyFromUtf8(value)).build())
                .toList());
    for (int i = 0; i < batches; i++) {
      cluster.change(
          ORDERS, partition.partition(), log -> log.store(batch, log.endOffset() + values.length));
    }
  }

  private List<String> read(int count) {
    var values = new ArrayList<String>();
    while (values.size() < count) {
      consumer.poll(SHORT).forEach(record -> values.add(new String(record.value(), UTF_8)));
    }
    return values;
  }

  @Test
  void aPauseInTheMiddleOfABatchLosesNothingAndLetsTheNeighbourGoOn() {
    store(FIRST, 1, "a", "b", "c", "d", "e");
    assertThat(read(2)).containsExactly("a", "b");

    consumer.pause(List.of(FIRST));
    store(NEIGHBOUR, 1, "x");
    assertThat(read(1)).containsExactly("x");
    assertThat(consumer.poll(SHORT)).isEmpty();
    assertThat(consumer.paused()).containsExactly(FIRST);
    assertThat(consumer.position(FIRST)).isEqualTo(2);

    consumer.resume(List.of(FIRST));
    assertThat(read(3)).containsExactly("c", "d", "e");
  }

  @Test
  void aPausedBacklogIsNotFetchedWhileTheNeighbourIsRead() {
    store(FIRST, 100, "x".repeat(1 << 20));
    read(1);

    consumer.pause(List.of(FIRST));
    for (int i = 0; i < 20; i++) {
      store(NEIGHBOUR, 1, "y");
      assertThat(read(1)).containsExactly("y");
    }

    assertThat(cluster.node("n1").bytesFed).hasValueLessThan(20 << 20);
  }

  @Test
  void pausingEverythingBetweenPollsStopsTheFlowAndFetchesNothingTwice() {
    List<TopicPartition> both = List.of(FIRST, NEIGHBOUR);
    store(FIRST, 60, "x".repeat(1 << 20));
    int read = read(1).size();
    consumer.pause(both);
    assertThat(consumer.poll(Duration.ofSeconds(1))).isEmpty();
    assertThat(cluster.node("n1").bytesFed).hasValueLessThan(20 << 20);

    while (read < 60) {
      assertThat(consumer.poll(Duration.ZERO)).isEmpty();
      consumer.resume(both);
      read += read(1).size();
      consumer.pause(both);
    }

    assertThat(consumer.position(FIRST)).isEqualTo(60);
    // A slow machine may make it replace a stream, but not one for each pause.
    assertThat(cluster.node("n1").bytesFed).hasValueLessThan(120 << 20);
  }

  @Test
  void aPauseOutlastsSeeksAndAssignmentsThatKeepThePartitionAndDefersItsFailure() {
    store(FIRST, 1, "a", "b");
    consumer.pause(List.of(FIRST));
    consumer.seek(FIRST, 9);
    consumer.assign(List.of(FIRST));
    assertThat(consumer.poll(SHORT)).isEmpty();

    consumer.resume(List.of(FIRST));
    assertThatExceptionOfType(OffsetOutOfRangeException.class).isThrownBy(() -> read(1));

    consumer.pause(List.of(FIRST));
    consumer.assign(List.of());
    consumer.assign(List.of(FIRST));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> consumer.pause(List.of(FIRST, NEIGHBOUR)));
    assertThat(consumer.paused()).isEmpty();
    assertThat(read(2)).containsExactly("a", "b");
  }

  @Test
  void anyPausesAndChangesOfLeaderGiveEachRecordOnceAndInOrder() {
    long seed = System.nanoTime();
    System.out.println("Seed " + seed);
    var random = new Random(seed);
    List<TopicPartition> all =
        IntStream.range(0, 7).mapToObj(number -> new TopicPartition(ORDERS, number)).toList();
    all.forEach(partition -> store(partition, 20, "a", "b", "c"));
    consumer.assign(all);
    var paused = new HashSet<TopicPartition>();
    var next = new HashMap<TopicPartition, Long>();

    for (int step = 0; all.stream().anyMatch(each -> next.getOrDefault(each, 0L) < 60); step++) {
      TopicPartition chosen = all.get(random.nextInt(all.size()));
      if (step < 200 && paused.add(chosen)) {
        consumer.pause(List.of(chosen));
      } else {
        paused.remove(chosen);
        consumer.resume(List.of(chosen));
      }
      if (step < 200 && random.nextInt(40) == 0) {
        cluster.elect(ORDERS, chosen.partition(), "n" + (1 + random.nextInt(3)));
      }
      for (ConsumerRecord record : consumer.poll(Duration.ofMillis(10))) {
        assertThat(paused).doesNotContain(record.topicPartition());
        assertThat(record.offset())
            .isEqualTo(next.merge(record.topicPartition(), 1L, Long::sum) - 1);
      }
    }
  }
}
