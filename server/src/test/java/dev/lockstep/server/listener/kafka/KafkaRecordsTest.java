package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.KeyedTopic.keyed;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Finding;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.KafkaEnd;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeProducersResponseData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchRequestData.ForgottenTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsPartitionResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.apache.kafka.common.requests.ListOffsetsRequest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Kafka's batches in the one log that both protocols share. */
class KafkaRecordsTest extends OnKafkaCluster {
  private static final String[] COMMITTED = {"isolation.level", "read_committed"};

  @Test
  void headersNullsAndTimestampsCrossBothWays() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    List<org.apache.kafka.common.header.Header> headers =
        List.of(
            new RecordHeader("twice", null),
            new RecordHeader("twice", new byte[0]),
            new RecordHeader("größe", "7".getBytes(UTF_8)));
    sendAsOneBatch(
        List.of(
            new ProducerRecord<>(topic.name(), 0, 5000L, "", "", headers),
            new ProducerRecord<String, String>(topic.name(), 0, 0L, null, null)));
    Record full =
        keyed("", "").toBuilder()
            .setTimestampMs(5000)
            .addHeaders(Header.newBuilder().setKey("twice"))
            .addHeaders(Header.newBuilder().setKey("twice").setValue(ByteString.EMPTY))
            .addHeaders(Header.newBuilder().setKey("größe").setValue(ByteString.copyFromUtf8("7")))
            .build();
    Record bare = Record.newBuilder().setTimestampMs(0).build();
    topic.log().produce(topic.batch(full, bare).build());
    long appendTimeMs = topic.log().produce(topic.batch(keyed("k", "v")).build()).getAppendTimeMs();

    assertThat(topic.records(""))
        .map(record -> record.toBuilder().clearOffset().build())
        .startsWith(full, bare, full, bare);
    assertThat(readToEnd(topic.name()))
        .extracting(
            ConsumerRecord::key,
            ConsumerRecord::value,
            ConsumerRecord::timestamp,
            record -> List.of(record.headers().toArray()))
        .containsExactly(
            tuple("", "", 5000L, headers),
            tuple(null, null, 0L, List.of()),
            tuple("", "", 5000L, headers),
            tuple(null, null, 0L, List.of()),
            tuple("k", "v", appendTimeMs, List.of()));
  }

  @Test
  void largeBatchesArriveWholeFromPartitionsThatDoNotAllFitOneAnswer() throws Exception {
    String topic = newTopic(9);
    KafkaProducer<String, String> producer = producer();
    var written = new ArrayList<String>();
    for (int i = 0; i < 27; i++) {
      written.add(Character.toString('A' + i).repeat(i % 4 == 0 ? 10 : 40_000 + i));
      producer.send(new ProducerRecord<>(topic, i % 9, null, written.get(i))).get();
    }

    KafkaConsumer<String, String> consumer =
        consumer("fetch.max.bytes", "100000", "auto.offset.reset", "earliest");
    consumer.assign(IntStream.range(0, 9).mapToObj(i -> new TopicPartition(topic, i)).toList());
    var read = new ArrayList<String>();
    await()
        .pollInSameThread()
        .atMost(PATIENCE)
        .until(
            () -> {
              consumer.poll(Duration.ofMillis(50)).forEach(record -> read.add(record.value()));
              return read.size() >= written.size();
            });

    assertThat(read).containsExactlyInAnyOrderElementsOf(written);
  }

  @Test
  void theyAreCompactedLookedUpVerifiedAndRestored(@TempDir Path directory) throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster, "cleanup.policy", "compact,delete");
    sendAsOneBatch(topic, "cut=1", "tea=1", "milk=1");
    sendAsOneBatch(topic, "egg=1", "jam=1", "tea=2");
    sendAsOneBatch(topic, "egg", "oil=1");
    assertThat(topic.get("tea").map(Record::getOffset)).contains(5L);
    assertThat(topic.get("egg")).isEmpty();
    topic.trim(1);
    topic.compact();
    List<String> lines = List.of("2 milk=1", "4 jam=1", "5 tea=2", "6 egg", "7 oil=1");

    topic.awaitOnEveryReplica(lines);
    assertThat(linesOf(topic)).isEqualTo(lines);
    assertThat(topic.verify().values())
        .hasSize(3)
        .allMatch(check -> check.getFinding() == Finding.FINDING_SOUND);

    var restored = new KeyedTopic(cluster, topic.name() + "-restored");
    try (Lockstep lockstep = Lockstep.builder().servers(cluster.servers()).build()) {
      Path file = directory.resolve("backup");
      lockstep.backups().write(file, Set.of(topic.name()), BackupProgress.IGNORED);
      RestoreOptions renamed =
          RestoreOptions.everything().withNewNames(Map.of(topic.name(), restored.name()));
      lockstep.backups().restore(file, renamed, BackupProgress.IGNORED);
    }
    assertThat(restored.records("")).isEqualTo(topic.records(""));
    assertThat(linesOf(restored)).isEqualTo(lines);
  }

  @Test
  void onlyTheRecordsWithoutAKeyAreBlamedForTheirBatch() {
    KeyedTopic topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    KafkaProducer<String, String> producer =
        producer("linger.ms", "60000", "compression.type", "lz4");
    var keyed = producer.send(new ProducerRecord<>(topic.name(), 0, "", "1"));
    var keyless = producer.send(new ProducerRecord<>(topic.name(), 0, null, "2"));
    producer.flush();

    assertThatThrownBy(keyed::get).cause().isExactlyInstanceOf(KafkaException.class);
    assertThatThrownBy(keyless::get)
        .cause()
        .isInstanceOf(InvalidRecordException.class)
        .hasMessageContaining("has no key");
    assertThat(topic.status().getEndOffset()).isZero();
  }

  @Test
  void nothingBelowTheStartIsServedOfABatchThatWasTrimmed() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    sendAsOneBatch(topic, "a=1", "b=1", "c=1");
    topic.trim(2);
    var partition = new TopicPartition(topic.name(), 0);
    KafkaConsumer<String, String> behind = consumer("auto.offset.reset", "none");
    behind.assign(List.of(partition));
    behind.seek(partition, 1);

    assertThat(linesOf(topic)).isEqualTo(topic.lines("")).containsExactly("2 c=1");
    assertThatThrownBy(() -> behind.poll(Duration.ofSeconds(30)))
        .isInstanceOf(OffsetOutOfRangeException.class);
  }

  @Test
  void aConsumerReachesTheEndOfALogWhoseLastRecordsAreGone() throws Exception {
    KeyedTopic topic =
        KeyedTopic.create(cluster, "cleanup.policy", "compact", "delete.retention.ms", "0");
    sendAsOneBatch(topic, "tea=1", "egg=1", "egg");
    topic.compact();
    topic.compact();

    assertThat(topic.status().getEndOffset()).isEqualTo(3);
    assertThat(linesOf(topic)).containsExactly("0 tea=1");
  }

  @Test
  void aTimeFindsItsRecordWithinABatch() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    sendAsOneBatch(
        List.of(100L, 400L, 200L, 400L).stream()
            .map(timeMs -> new ProducerRecord<>(topic.name(), 0, timeMs, "k", "v"))
            .toList());
    RawClient leader = connectTo(topic.leader());

    assertThat(List.of(100L, 150L, 401L, ListOffsetsRequest.MAX_TIMESTAMP))
        .map(timeMs -> lookUp(leader, topic.name(), timeMs).get(0))
        .extracting(ListOffsetsPartitionResponse::offset, ListOffsetsPartitionResponse::timestamp)
        .containsExactly(tuple(0L, 100L), tuple(1L, 400L), tuple(-1L, -1L), tuple(1L, 400L));
    assertThat(lookUp(leader, topic.name(), 100, 200))
        .as("a partition that is named twice")
        .map(answer -> Errors.forCode(answer.errorCode()))
        .containsExactly(Errors.INVALID_REQUEST, Errors.INVALID_REQUEST);
  }

  @Test
  void aFetchSessionAnswersOnlyForWhatHasChanged() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    RawClient leader = connectTo(topic.leader());
    FetchResponseData opened = fetch(leader, from(topic, 0).setSessionEpoch(0));
    var next = new FetchRequestData().setSessionId(opened.sessionId());
    assertThat(opened.responses()).hasSize(1);
    assertThat(fetch(leader, next.setSessionEpoch(1)).responses()).isEmpty();

    topic.put("tea", "1");
    assertThat(only(fetch(leader, next.setSessionEpoch(2))).records().sizeInBytes()).isPositive();
    assertThat(fetch(leader, next).errorCode())
        .isEqualTo(Errors.INVALID_FETCH_SESSION_EPOCH.code());
    assertThat(fetch(connectTo(topic.leader()), next.setSessionEpoch(3)).errorCode())
        .isEqualTo(Errors.FETCH_SESSION_ID_NOT_FOUND.code());
    next.forgottenTopicsData()
        .add(new ForgottenTopic().setTopic(topic.name()).setPartitions(List.of(0)));
    FetchResponseData forgotten = fetch(leader, next);
    assertThat(forgotten.errorCode()).isZero();
    assertThat(forgotten.responses()).isEmpty();
  }

  @Test
  void aConsumerIsSentToTheFollowerInItsRack() throws Exception {
    moveToRack("n3", "west");
    KeyedTopic topic = KeyedTopic.create(cluster);
    topic.moveLeaderTo("n1");
    sendAsOneBatch(topic, "tea=1");
    RawClient leader = connectTo("n1");
    RawClient follower = connectTo("n3");
    FetchRequestData fromWest = from(topic, 0).setRackId("west");

    eventually().until(() -> only(fetch(leader, fromWest)).preferredReadReplica() == 3);
    eventually().until(() -> only(fetch(follower, fromWest)).records().sizeInBytes() > 0);
    assertThat(only(fetch(follower, from(topic, 0))).errorCode())
        .isEqualTo(Errors.NOT_LEADER_OR_FOLLOWER.code());
    assertThat(linesOf(topic, "client.rack", "west")).containsExactly("0 tea=1");

    topic.trim(1);
    assertThat(only(fetch(leader, fromWest)).errorCode())
        .as("below the start, which the leader must say itself")
        .isEqualTo(Errors.OFFSET_OUT_OF_RANGE.code());
  }

  @Test
  void aFollowerListsItsProducers() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    sendAsOneBatch(topic, "tea=1");
    RawClient follower = connectTo(topic.follower());
    var request = new DescribeProducersRequestData();
    request
        .topics()
        .add(
            new DescribeProducersRequestData.TopicRequest()
                .setName(topic.name())
                .setPartitionIndexes(List.of(0)));

    eventually()
        .untilAsserted(
            () ->
                assertThat(
                        follower
                            .call(request, 0, DescribeProducersResponseData.class)
                            .topics()
                            .get(0)
                            .partitions()
                            .get(0)
                            .activeProducers())
                    .hasSize(1));
  }

  @Test
  void anOlderProducerRunsManyTransactionsInOneEpoch() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    OlderProducer producer = olderProducer(topic, 60_000);
    assertThat(producer.send(0, "not added")).isEqualTo(Errors.TRANSACTION_ABORTABLE);
    assertThat(
            List.of(
                producer.addPartition(),
                producer.send(0, "aborted"),
                producer.abort(),
                producer.addPartition(),
                producer.send(1, "kept"),
                producer.send(1, "kept"),
                producer.commit(),
                producer.commit()))
        .containsOnly(Errors.NONE);
    assertThat(producer.send(2, "late")).isEqualTo(Errors.TRANSACTION_ABORTABLE);
    assertThat(List.of(producer.addPartition(), producer.send(2, "left open")))
        .containsOnly(Errors.NONE);

    OlderProducer successor = olderProducer(topic, 60_000);

    assertThat(producer.send(3, "zombie")).isEqualTo(Errors.INVALID_PRODUCER_EPOCH);
    assertThat(producer.commit()).isEqualTo(Errors.PRODUCER_FENCED);
    assertThat(List.of(successor.addPartition(), successor.send(0, "next"), successor.commit()))
        .containsOnly(Errors.NONE);
    assertThat(linesOf(topic, COMMITTED)).containsExactly("1 null=kept", "3 null=next");
  }

  @Test
  void anOlderProducerCannotCommitTheRestOfATransactionThatTimedOut() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    OlderProducer producer = olderProducer(topic, 500);
    assertThat(producer.addPartition()).isEqualTo(Errors.NONE);

    eventually().until(() -> producer.addPartition() == Errors.PRODUCER_FENCED);

    assertThat(producer.send(0, "the rest")).isEqualTo(Errors.INVALID_PRODUCER_EPOCH);
    assertThat(producer.commit()).isEqualTo(Errors.PRODUCER_FENCED);
  }

  @Test
  void aProducerWhoseEpochsRunOutIsGivenANewId() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    OlderProducer producer = olderProducer(topic, 60_000);
    short last = Short.MAX_VALUE - 2;
    abortUpTo(last, producer);
    var abort =
        new EndTxnRequestData()
            .setTransactionalId(topic.name())
            .setProducerId(producer.producerId())
            .setProducerEpoch(last);

    EndTxnResponseData next = producer.coordinator().call(abort, 5, EndTxnResponseData.class);

    assertThat(next.producerId()).isGreaterThan(producer.producerId());
    assertThat(next.producerEpoch()).isZero();
    assertThat(producer.coordinator().call(abort, 5, EndTxnResponseData.class)).isEqualTo(next);
  }

  /** Not through the listener, which would take one request at a time. */
  private void abortUpTo(int epoch, OlderProducer producer) throws IOException {
    String id = producer.topic();
    ActiveCoordinator coordinator =
        cluster
            .node(coordinatorOf(CoordinatorType.TRANSACTION, id))
            .broker()
            .kafkaTransactions()
            .coordinators()
            .leading()
            .stream()
            .filter(each -> each.state().holder(id).isPresent())
            .findAny()
            .orElseThrow();
    var aborts = new CompletableFuture<?>[epoch];
    for (int each = 0; each < epoch; each++) {
      var abort = KafkaEnd.newBuilder().setBumpsEpoch(true);
      abort
          .getTransactionBuilder()
          .setTransactionalId(id)
          .setProducerId(producer.producerId())
          .setEpoch(each);
      aborts[each] = coordinator.commit(Coordinate.newBuilder().setKafkaEnd(abort));
    }
    CompletableFuture.allOf(aborts).join();
  }

  private OlderProducer olderProducer(KeyedTopic topic, int timeoutMs) throws IOException {
    return OlderProducer.start(
        connectTo(coordinatorOf(CoordinatorType.TRANSACTION, topic.name())),
        connectTo(topic.leader()),
        topic.name(),
        timeoutMs);
  }

  private static void moveToRack(String node, String rack) {
    cluster.stop(node);
    cluster.moveToRack(node, rack);
    cluster.startAll();
  }

  /** Each is "key=value", or "key" for a tombstone. */
  private void sendAsOneBatch(KeyedTopic topic, String... pairs) throws Exception {
    var records = new ArrayList<ProducerRecord<String, String>>();
    for (String pair : pairs) {
      String[] parts = pair.split("=", 2);
      records.add(new ProducerRecord<>(topic.name(), parts[0], parts.length > 1 ? parts[1] : null));
    }
    sendAsOneBatch(records);
  }

  private void sendAsOneBatch(List<ProducerRecord<String, String>> records) throws Exception {
    KafkaProducer<String, String> producer =
        producer("linger.ms", "60000", "compression.type", "lz4");
    var sent = records.stream().map(producer::send).toList();
    producer.flush();
    for (var each : sent) {
      each.get();
    }
  }

  /** As {@link KeyedTopic#lines}, through Kafka's consumer. */
  private List<String> linesOf(KeyedTopic topic, String... settings) {
    return readToEnd(topic.name(), settings).stream()
        .map(
            each ->
                each.offset() + " " + each.key() + (each.value() == null ? "" : "=" + each.value()))
        .toList();
  }

  private static List<ListOffsetsPartitionResponse> lookUp(
      RawClient leader, String topic, long... timesMs) throws IOException {
    var asked = new ListOffsetsTopic().setName(topic);
    for (long timeMs : timesMs) {
      asked.partitions().add(new ListOffsetsPartition().setTimestamp(timeMs));
    }
    var request = new ListOffsetsRequestData().setReplicaId(-1).setTopics(List.of(asked));
    return leader.call(request, 7, ListOffsetsResponseData.class).topics().get(0).partitions();
  }

  private static FetchRequestData from(KeyedTopic topic, long offset) {
    var partition = new FetchPartition().setFetchOffset(offset).setPartitionMaxBytes(1 << 20);
    return new FetchRequestData()
        .setTopics(
            List.of(new FetchTopic().setTopic(topic.name()).setPartitions(List.of(partition))));
  }

  private static FetchResponseData fetch(RawClient node, FetchRequestData request)
      throws IOException {
    return node.call(request, 12, FetchResponseData.class);
  }

  private static PartitionData only(FetchResponseData response) {
    return response.responses().get(0).partitions().get(0);
  }
}
