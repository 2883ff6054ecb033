package dev.lockstep.client;

import static dev.lockstep.client.Orders.ORDERS;
import static dev.lockstep.client.Orders.assertFails;
import static dev.lockstep.client.Orders.offsetOf;
import static dev.lockstep.client.Orders.order;
import static dev.lockstep.client.Orders.send;
import static dev.lockstep.client.errors.Outcome.NOT_WRITTEN;
import static dev.lockstep.client.errors.Outcome.UNKNOWN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.SendCallback;
import dev.lockstep.client.records.Header;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

@Timeout(60)
class ProducerTest {
  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();
  private final Lockstep client = cluster.connect();

  @BeforeEach
  void createTopic() {
    cluster.ensureTopic(ORDERS, 10);
  }

  @Test
  void recordsAreEncodedAsProtobufWouldAndOptionsReachTheNode() {
    Producer producer = client.producer().acks(Acks.ALL).build();
    var headers = List.of(new Header("größe", new byte[0]), new Header("", null));

    producer.send(ProducerRecord.of(ORDERS, null, null).withPartition(0)).join();
    var full = ProducerRecord.of(ORDERS, new byte[0], new byte[0]).withHeaders(headers);
    producer.send(full.withTimestampMs(0).withPartition(0)).join();

    var expected = Record.newBuilder().setKey(ByteString.EMPTY).setValue(ByteString.EMPTY);
    expected.setTimestampMs(0).addHeadersBuilder().setKey("größe").setValue(ByteString.EMPTY);
    expected.addHeadersBuilder();
    assertThat(cluster.records(ORDERS, 0))
        .containsExactly(Record.getDefaultInstance(), expected.build());
    assertThat(cluster.attempts().get(0).getAcks()).isEqualTo(dev.lockstep.api.v1.Acks.ACKS_ALL);
  }

  @Test
  void keyChoosesThePartitionThatKafkaWould() {
    var record = ProducerRecord.of(ORDERS, "foobar".getBytes(UTF_8), null);

    assertThat(client.producer().build().send(record).join().partition()).isEqualTo(6);
  }

  @Test
  void recordsWithoutKeysFillOneBatchAfterAnother() {
    Producer producer = client.producer().maxBatchBytes(1000).build();

    // With its framing, each takes 100 bytes.
    var sent = IntStream.range(0, 100).mapToObj(i -> producer.send(order("x".repeat(96)))).toList();

    int first = sent.get(0).join().partition();
    for (int i = 0; i < 100; i++) {
      assertThat(sent.get(i).join().partition()).isEqualTo((first + i / 10) % 10);
    }
  }

  @Test
  void addedPartitionsComeIntoUse() {
    Producer producer = client.producer().maxBatchBytes(1).build();
    send(producer, "a").join();

    cluster.ensureTopic(ORDERS, 20);

    await().until(() -> producer.send(order("b")).join().partition() >= 10);
  }

  @Test
  void recordsGatherWhileEarlierOnesAreUnanswered() {
    Producer producer = client.producer().build();
    send(producer, "first").join();
    cluster.script(WriteFault.HOLD, WriteFault.HOLD);

    var sent = IntStream.range(0, 500).mapToObj(i -> send(producer, "r" + i)).toList();
    await().until(() -> cluster.attempts().size() == 3);
    cluster.landLateWrites();

    assertThat(offsetOf(sent.get(499))).isEqualTo(500);
    assertThat(cluster.attempts()).hasSizeLessThanOrEqualTo(4);
  }

  @Test
  void flushCutsLingeringShortAndWaitsForCallbacks() {
    Duration hour = Duration.ofHours(1);
    Producer producer = client.producer().linger(hour).deliveryTimeout(hour.plus(hour)).build();
    var called = List.of(send(producer, "a").thenRun(() -> {}), send(producer, "b"));

    producer.flush();

    assertThat(called).allMatch(CompletableFuture::isDone);
    assertThat(cluster.attempts()).hasSize(1);
  }

  @Test
  void eachCallbackGetsItsOutcomeOnceAndInOrderThoughAnotherThrows() {
    Producer producer = client.producer().build();
    ProducerRecord record = ProducerRecord.of(ORDERS, null, new byte[1]).withPartition(0);
    var outcomes = new CopyOnWriteArrayList<String>();
    SendCallback note =
        (ack, failure) ->
            outcomes.add(failure == null ? "at " + ack.offset() : ack + " " + failure.reason());

    producer.send(record.withPartition(10), note);
    producer.send(record, note);
    producer.send(
        record,
        (ack, failure) -> {
          throw new AssertionError("The application's fault");
        });
    producer.send(record, note);
    producer.flush();

    assertThat(outcomes).containsExactly("null UNKNOWN_PARTITION", "at 0", "at 2");
  }

  @Test
  void batchThatIsFullDoesNotLinger() {
    Duration hour = Duration.ofHours(1);
    var builder = client.producer().linger(hour).deliveryTimeout(hour.plus(hour));
    Producer producer = builder.maxBatchBytes(250).build();

    var sent = List.of(send(producer, "a".repeat(96)), send(producer, "b".repeat(96)));

    assertThat(sent.get(1)).succeedsWithin(Duration.ofSeconds(20));
  }

  @Test
  void lingeringEndsByItself() {
    Producer producer = client.producer().linger(Duration.ofMillis(30)).build();

    assertThat(offsetOf(send(producer, "a"))).isZero();
  }

  @Test
  void recordBeyondALimitFailsAlone() {
    cluster.ensureTopic(ORDERS, 1).maxMessageBytes = 1000;
    Producer producer = client.producer().build();
    var before = send(producer, "a".repeat(600));

    assertThat(assertFails(send(producer, "x".repeat(1000)), Reason.TOO_LARGE, NOT_WRITTEN))
        .hasMessageContaining("max.message.bytes is 1000");
    assertFails(send(producer, "x".repeat(Limits.MAX_RECORD_BYTES)), Reason.TOO_LARGE, NOT_WRITTEN);
    var headers = Collections.nCopies(Limits.MAX_HEADERS_PER_RECORD + 1, new Header("h", null));
    assertFails(producer.send(order("x").withHeaders(headers)), Reason.TOO_LARGE, NOT_WRITTEN);
    var after = send(producer, "b".repeat(600));

    assertThat(List.of(before, after)).map(Orders::offsetOf).containsExactly(0L, 1L);
    assertThat(cluster.attempts()).allMatch(sent -> sent.getEncoded().getPayload().size() <= 1000);
  }

  @Test
  void topicsLimitAppliesAfterCompression() {
    cluster.ensureTopic(ORDERS, 1).maxMessageBytes = 1000;
    Producer producer = client.producer().compression(Compression.ZSTD).build();

    assertThat(offsetOf(send(producer, "x".repeat(100_000)))).isZero();
  }

  @Test
  void largestBatchesForOneNodeStayWithinGrpcsLimit() {
    cluster.ensureTopic(ORDERS, 1).maxMessageBytes = Limits.MAX_BATCH_BYTES;
    Producer producer = client.producer().build();
    String value = "x".repeat(Limits.MAX_BATCH_BYTES - 10);

    var sent =
        List.of(send(producer, "x".repeat(500_000)), send(producer, value), send(producer, value));

    assertThat(sent).map(Orders::offsetOf).containsExactly(0L, 1L, 2L);
  }

  @Test
  void unknownTopicOrPartitionIsNamed() {
    Producer producer = client.producer().build();

    var lost = producer.send(ProducerRecord.of("odrers\n", null, null));
    assertThat(assertFails(lost, Reason.UNKNOWN_TOPIC, NOT_WRITTEN))
        .hasMessageContaining("\"odrers\\u000a\"");
    var beyond = producer.send(order("a").withPartition(10));
    assertThat(assertFails(beyond, Reason.UNKNOWN_PARTITION, NOT_WRITTEN))
        .hasMessageContaining("0 to 9");
  }

  @Test
  void fullBufferRefusesRecordsUntilThereIsRoom() {
    Producer producer = client.producer().bufferBytes(1000).maxBlock(Duration.ofMillis(50)).build();
    cluster.script(WriteFault.HOLD);
    var held = send(producer, "a".repeat(800));

    assertFails(send(producer, "b".repeat(800)), Reason.BUFFER_FULL, NOT_WRITTEN);

    await().until(() -> cluster.attempts().size() == 1);
    cluster.landLateWrites();
    held.join();
    assertThat(offsetOf(send(producer, "larger than the buffer".repeat(100)))).isEqualTo(1);
  }

  @Test
  void threadsThatShareASmallBufferEachKeepTheirOrder() throws InterruptedException {
    Producer producer = client.producer().bufferBytes(20_000).maxBatchBytes(500).build();
    List<Thread> threads =
        List.of("a", "b", "c", "d").stream()
            .map(name -> new Thread(() -> sendNumbered(producer, name)))
            .toList();

    threads.forEach(Thread::start);
    for (Thread thread : threads) {
      thread.join();
    }
    producer.close();

    for (String name : List.of("a", "b", "c", "d")) {
      assertThat(cluster.values(ORDERS, 0).stream().filter(v -> v.startsWith(name)).toList())
          .isEqualTo(IntStream.range(0, 5000).mapToObj(i -> name + i).toList());
    }
  }

  private static void sendNumbered(Producer producer, String name) {
    for (int i = 0; i < 5000; i++) {
      var unused = send(producer, name + i);
    }
  }

  @Test
  void closingEarlyTellsSentFromUnsent() {
    Producer producer = client.producer().build();
    cluster.script(WriteFault.HOLD);
    cluster.node("n2").kill();
    var sent = send(producer, "a");
    var unsent = producer.send(order("b").withPartition(1));
    await().until(() -> cluster.attempts().size() == 1);

    producer.close(Duration.ZERO);

    assertThat(List.of(sent, unsent)).allMatch(CompletableFuture::isDone);
    assertFails(sent, Reason.CLOSED, UNKNOWN);
    assertFails(unsent, Reason.CLOSED, NOT_WRITTEN);
    assertThatIllegalStateException().isThrownBy(() -> send(producer, "c").join());
  }

  @Test
  void closingTheClientFlushesItsProducers() {
    var sent = send(client.producer().linger(Duration.ofSeconds(10)).build(), "a");

    client.close();

    assertThat(sent).isCompleted();
  }

  @Test
  void callbackThatWouldWaitForItselfIsToldSo() {
    Producer producer = client.producer().build();
    cluster.script(WriteFault.HOLD);
    var first = send(producer, "a");
    List<CompletableFuture<Void>> callbacks =
        List.of(
            first.thenRun(producer::flush),
            first.thenRun(producer::close),
            first.thenRun(() -> send(producer, "b").thenApply(ack -> ack).join()));

    await().until(() -> cluster.attempts().size() == 1);
    cluster.landLateWrites();

    for (CompletableFuture<Void> callback : callbacks) {
      assertThat(callback)
          .failsWithin(Duration.ofSeconds(10))
          .withThrowableThat()
          .withCauseInstanceOf(IllegalStateException.class);
    }
  }
}
