package dev.lockstep.client;

import static dev.lockstep.client.Orders.ORDERS;
import static dev.lockstep.client.Orders.order;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.Header;
import dev.lockstep.client.records.TopicPartition;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class ConsumerTest {
  private static final TopicPartition FIRST = new TopicPartition(ORDERS, 0);
  private static final Duration LONG = Duration.ofSeconds(15);

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();
  private final Lockstep client = cluster.connect();
  private final Consumer consumer = client.consumer().maxPollRecords(2).build();

  @BeforeEach
  void createTopic() {
    cluster.ensureTopic(ORDERS, 4);
    consumer.assign(List.of(FIRST));
  }

  private static EncodedBatch batchOf(Stream<Record.Builder> records) {
    return ModelPartition.encode(records.map(Record.Builder::build).toList());
  }

  private static Record.Builder recordOf(String value) {
    return Record.newBuilder().setValue(ByteString.copyFromUtf8(value));
  }

  private void store(int partition, String... values) {
    EncodedBatch batch = batchOf(Stream.of(values).map(ConsumerTest::recordOf));
    cluster.change(ORDERS, partition, log -> log.store(batch, log.endOffset() + values.length));
  }

  private static List<ConsumerRecord> read(Consumer consumer, int count) {
    var records = new ArrayList<ConsumerRecord>();
    while (records.size() < count) {
      List<ConsumerRecord> more = consumer.poll(LONG);
      assertThat(more).isNotEmpty();
      records.addAll(more);
    }
    return records;
  }

  private static void assertReads(Consumer consumer, String... values) {
    assertThat(read(consumer, values.length))
        .map(record -> new String(record.value(), UTF_8))
        .containsExactly(values);
  }

  private static LockstepException failureOfPoll(Consumer consumer) {
    return catchThrowableOfType(LockstepException.class, () -> consumer.poll(LONG));
  }

  @ParameterizedTest
  @EnumSource
  void recordsComeBackAsTheyWereSent(Compression compression) {
    var headers = List.of(new Header("h", null), new Header("h", new byte[0]));
    byte[] large = "compressible ".repeat(10_000).getBytes(UTF_8);
    try (Producer producer = client.producer().compression(compression).build()) {
      producer.send(ProducerRecord.of(ORDERS, null, new byte[0]).withPartition(0)).join();
      var tombstone = ProducerRecord.of(ORDERS, new byte[0], null).withPartition(0);
      producer.send(tombstone.withTimestampMs(0).withHeaders(headers)).join();
      producer.send(ProducerRecord.of(ORDERS, large, large).withPartition(0)).join();
    }

    assertThat(read(consumer, 3))
        .extracting(
            ConsumerRecord::offset,
            ConsumerRecord::key,
            ConsumerRecord::value,
            ConsumerRecord::headers,
            ConsumerRecord::timestampMs)
        .containsExactly(
            tuple(0L, null, new byte[0], List.of(), ModelPartition.APPEND_TIME_MS),
            tuple(1L, new byte[0], null, headers, 0L),
            tuple(2L, large, large, List.of(), ModelPartition.APPEND_TIME_MS));
  }

  @Test
  void seekDropsWhatWasReadAheadAndMayLandInsideABatch() {
    store(0, "a", "b", "c", "d", "e");
    assertReads(consumer, "a", "b");
    assertThat(consumer.position(FIRST)).isEqualTo(2);

    consumer.seek(FIRST, 4);
    assertReads(consumer, "e");
    assertThat(consumer.poll(Duration.ZERO)).isEmpty();

    cluster.change(ORDERS, 0, log -> log.startOffset = 3);
    consumer.seekToBeginning(List.of(FIRST));
    assertThat(consumer.position(FIRST)).isEqualTo(3);
    assertReads(consumer, "d", "e");
  }

  @Test
  void largeMessagesStayIntactWhileOthersArriveAndAreDropped() {
    String[] values =
        IntStream.range(0, 120).mapToObj(i -> (i + " ").repeat(10_000 + i)).toArray(String[]::new);
    for (int first = 0; first < values.length; first += 10) {
      store(0, Arrays.copyOfRange(values, first, first + 10));
    }
    assertReads(consumer, values[0], values[1]);

    consumer.seek(FIRST, 0);

    assertReads(consumer, values);
  }

  @Test
  void seeksToTheEndAndToATime() {
    try (Producer producer = client.producer().build()) {
      producer.send(order("old").withPartition(0).withTimestampMs(10)).join();
      producer.send(order("new").withPartition(0).withTimestampMs(20)).join();
    }

    consumer.seekToTime(List.of(FIRST), Instant.ofEpochMilli(11));
    assertReads(consumer, "new");
    consumer.seek(FIRST, 0);
    consumer.seekToEnd(List.of(FIRST));
    store(0, "newest");
    assertReads(consumer, "newest");
  }

  @Test
  void seekInOnePartitionLosesNothingOfAnotherOnTheSameStream() {
    store(3, "a", "b", "c", "d");
    consumer.assign(consumer.partitionsOf(ORDERS));
    assertReads(consumer, "a", "b");

    consumer.seek(FIRST, 0);

    assertReads(consumer, "c", "d");
  }

  @Test
  void recordsOwnOffsetsAndGapsAreHonoured() {
    var survivors = batchOf(Stream.of(recordOf("a").setOffset(3), recordOf("b")));
    cluster.change(ORDERS, 0, log -> log.store(survivors, 9));

    assertThat(read(consumer, 2)).map(ConsumerRecord::offset).containsExactly(3L, 4L);
    assertThat(consumer.position(FIRST)).isEqualTo(9);
  }

  @Test
  void offsetOutOfRangeIsReportedUntilTheCallerSeeks() {
    store(0, "a", "b", "c");
    cluster.change(ORDERS, 0, log -> log.startOffset = 2);
    consumer.seek(FIRST, 1);

    for (int i = 0; i < 2; i++) {
      var failure = (OffsetOutOfRangeException) failureOfPoll(consumer);
      assertThat(List.of(failure.offset(), failure.startOffset(), failure.endOffset()))
          .containsExactly(1L, 2L, 3L);
    }

    consumer.seek(FIRST, 2);
    assertReads(consumer, "c");
  }

  @Test
  void damagedBatchIsNeitherDeliveredNorSkipped() {
    store(0, "a");
    var damaged = batchOf(Stream.of(recordOf("b"))).toBuilder().setCrc32C(0).build();
    cluster.change(ORDERS, 0, log -> log.store(damaged, 2));
    store(0, "c");

    assertReads(consumer, "a");
    assertThat(failureOfPoll(consumer).reason()).isEqualTo(Reason.DAMAGED_DATA);
    assertThat(failureOfPoll(consumer).reason()).isEqualTo(Reason.DAMAGED_DATA);
    assertThat(consumer.position(FIRST)).isEqualTo(1);
  }

  @Test
  void followsALeaderThatMovesFreezesAndDies() {
    store(0, "a");
    assertReads(consumer, "a");

    cluster.elect(ORDERS, 0, "n2");
    store(0, "b");
    assertReads(consumer, "b");

    cluster.node("n2").freeze();
    cluster.elect(ORDERS, 0, "n3");
    store(0, "c");
    assertReads(consumer, "c");

    cluster.node("n3").kill();
    cluster.elect(ORDERS, 0, "n1");
    store(0, "d");
    assertReads(consumer, "d");
  }

  @ParameterizedTest
  @EnumSource(names = {"REASON_NO_LEADER", "REASON_NODE_UNAVAILABLE"})
  void leavesADamagedLeaderForItsSuccessor(dev.lockstep.api.v1.Reason refusal) {
    store(0, "a");
    assertReads(consumer, "a");

    cluster.node("n1").repairing = refusal;
    store(0, "b");
    assertThat(consumer.poll(Duration.ofMillis(200))).isEmpty();
    cluster.elect(ORDERS, 0, "n2");

    assertReads(consumer, "b");
  }

  @Test
  void chosenReplicaIsTheOnlySourceAndItsAbsenceIsReported() {
    Consumer pinned = cluster.connect(Duration.ofSeconds(2)).consumer().replica("n3").build();
    pinned.assign(List.of(FIRST));
    store(0, "a");
    assertReads(pinned, "a");

    cluster.node("n3").kill();
    store(0, "b");
    LockstepException failure = failureOfPoll(pinned);
    assertThat(failure.isRetriable()).isTrue();
    assertThat(failure).hasMessageContaining(cluster.node("n3").address().getAddress());

    cluster.node("n3").start();
    assertReads(pinned, "b");
  }

  @Test
  void quietPartitionIsNoFailure() {
    Consumer shortTimeout = cluster.connect(Duration.ofSeconds(2)).consumer().build();
    shortTimeout.assign(List.of(FIRST));

    assertThat(shortTimeout.poll(Duration.ofSeconds(3))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void newsThatWaitsBehindASlowCallersRecordsIsNoFailure(boolean afterFailover) {
    Consumer slow = cluster.connect(Duration.ofSeconds(2)).consumer().maxPollRecords(1).build();
    var both = List.of(FIRST, new TopicPartition(ORDERS, 1));
    slow.assign(afterFailover ? both : List.of(FIRST));
    if (afterFailover) {
      store(1, "before");
      assertReads(slow, "before");
      cluster.node("n2").kill();
      cluster.elect(ORDERS, 1, "");
      assertThat(slow.poll(Duration.ofMillis(200))).isEmpty();
    }
    store(0, Stream.generate(() -> "backlog").limit(30).toArray(String[]::new));
    assertReads(slow, "backlog");

    cluster.elect(ORDERS, 1, "n3");
    store(1, "news");
    slow.assign(both);

    var left = new AtomicInteger(29);
    await()
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(100))
        .atMost(LONG)
        .until(() -> left.addAndGet(-slow.poll(LONG).size()) == 0);
    assertReads(slow, "news");
  }

  @Test
  void messageThatTakesLongToArriveIsWaitedFor() throws IOException {
    String fourSeconds = "x".repeat(1 << 20);
    store(0, fourSeconds);
    SlowLink link = cluster.node("n1").moveBehindSlowLink(fourSeconds.length() / 4);
    try (link) {
      Consumer distant = cluster.connect(Duration.ofSeconds(2)).consumer().build();
      distant.assign(List.of(FIRST));

      assertThat(read(distant, 1).get(0).value()).hasSize(fourSeconds.length());
      assertThat(cluster.node("n1").bytesFed).hasValueLessThan(2L * fourSeconds.length());
    }
  }

  @Test
  void nodesThatCannotTellNeitherDenyATopicNorDeleteIt() {
    cluster.nodes.forEach(node -> node.unsure = true);
    Consumer newcomer = cluster.connect(Duration.ofSeconds(1)).consumer().build();
    assertThat(catchThrowableOfType(LockstepException.class, () -> newcomer.partitionsOf(ORDERS)))
        .returns(Reason.NO_LEADER, LockstepException::reason)
        .hasMessageContaining("Cannot tell");

    cluster.elect(ORDERS, 0, "");
    long enough = cluster.node("n1").unsureAnswers.get() + 3;
    while (cluster.node("n1").unsureAnswers.get() < enough) {
      assertThat(consumer.poll(Duration.ofMillis(100))).isEmpty();
    }

    cluster.nodes.forEach(node -> node.unsure = false);
    cluster.elect(ORDERS, 0, "n2");
    store(0, "a");
    assertReads(consumer, "a");
  }

  @Test
  void aReplicaThatIsNewerThanTheClientsRoutesIsFound() {
    cluster.replicas = List.of("n1", "n2");
    Consumer pinned = cluster.connect().consumer().replica("n3").build();
    assertThat(pinned.partitionsOf(ORDERS)).contains(FIRST);
    cluster.replicas = List.of("n1", "n3");

    pinned.assign(List.of(FIRST));
    store(0, "a");
    assertReads(pinned, "a");
  }

  @Test
  void unknownReplicaAndDeletedTopicAreReported() {
    Consumer pinned = client.consumer().replica("n9").build();
    assertThat(catchThrowableOfType(LockstepException.class, () -> pinned.assign(List.of(FIRST))))
        .returns(Reason.UNKNOWN_REPLICA, LockstepException::reason);

    cluster.deleteTopic(ORDERS);
    cluster.ensureTopic(ORDERS, 1);
    store(0, "successor");
    assertThat(failureOfPoll(consumer).reason()).isEqualTo(Reason.UNKNOWN_TOPIC);

    consumer.assign(List.of(FIRST));
    assertReads(consumer, "successor");
  }

  @Test
  void consumerThatStopsPollingStopsTheFlow() {
    EncodedBatch megabyte = batchOf(Stream.of(recordOf("x".repeat(1 << 20))));
    for (int i = 0; i < 100; i++) {
      cluster.change(ORDERS, 0, log -> log.store(megabyte, log.endOffset() + 1));
    }
    int first = read(consumer, 1).size();

    ScriptedNode leader = cluster.node("n1");
    await().during(Duration.ofSeconds(1)).until(() -> leader.bytesFed.get() < 20 << 20);

    assertThat(read(consumer, 100 - first)).last().returns(99L, ConsumerRecord::offset);
  }

  @Test
  void closeFromAnotherThreadEndsAPoll() {
    var polling = CompletableFuture.supplyAsync(() -> failureOfPoll(consumer));
    await().until(() -> cluster.node("n1").bytesFed.get() > 0);

    consumer.close();

    assertThat(polling.join().reason()).isEqualTo(Reason.CLOSED);
  }
}
