package dev.lockstep.server.listener.kafka;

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
import dev.lockstep.server.KeyedTopic;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsPartition;
import org.apache.kafka.common.message.ListOffsetsRequestData.ListOffsetsTopic;
import org.apache.kafka.common.message.ListOffsetsResponseData;
import org.apache.kafka.common.message.ListOffsetsResponseData.ListOffsetsPartitionResponse;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ListOffsetsRequest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What is read of a batch, also after compaction, a trim or a restore. */
abstract class StoredBatchCases extends WithKafkaBatches {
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

  private static List<ListOffsetsPartitionResponse> lookUp(
      RawClient leader, String topic, long... timesMs) throws IOException {
    var asked = new ListOffsetsTopic().setName(topic);
    for (long timeMs : timesMs) {
      asked.partitions().add(new ListOffsetsPartition().setTimestamp(timeMs));
    }
    var request = new ListOffsetsRequestData().setReplicaId(-1).setTopics(List.of(asked));
    return leader.call(request, 7, ListOffsetsResponseData.class).topics().get(0).partitions();
  }
}
