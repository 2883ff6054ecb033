package dev.lockstep.server.listener.grpc;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.KeyedTopic.keyed;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.api.v1.RestoreBatchesRequest;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.RestoreSource;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.BlockingTransaction;
import dev.lockstep.client.consumer.Bookmark;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.TableView;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.statemachine.batches.StoredRecords;
import dev.lockstep.wire.Batches;
import io.grpc.Context;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What every way of reading owes its reader. */
class ReadsTest {
  private static final Duration POLL = Duration.ofMillis(20);

  @AutoClose private static final LocalCluster cluster = LocalCluster.started(1);

  @AutoClose
  private final Lockstep lockstep =
      Lockstep.builder().servers(cluster.servers()).timeout(LocalCluster.PATIENCE).build();

  private final KeyedTopic topic =
      KeyedTopic.create(
          cluster,
          "cleanup.policy",
          "compact,delete",
          "delete.retention.ms",
          "0",
          "max.message.bytes",
          "3145728");
  private final TopicPartition partition = new TopicPartition(topic.name(), 0);

  @Test
  void aReaderThatSeeksLearnsOfADeleteThatItMissesFromThenOn() {
    topic.put("old", "1");
    topic.put("old", null);
    purge();
    topic.put("tea", "1");
    FetchResponse first = topic.log().fetch(fetch(topic.name(), 0, 1).build());
    assertThat(first.getRecordsList()).hasSize(1);
    Consumer toEnd = consumer();
    toEnd.seekToEnd(List.of(partition));
    Consumer toTime = consumer();
    toTime.seekToTime(List.of(partition), Instant.EPOCH);
    Consumer toOffset = consumer();
    toOffset.seek(partition, 2);
    assertThat(toOffset.poll(LocalCluster.PATIENCE)).hasSize(1);
    Bookmark saved = toOffset.bookmark(partition);
    toOffset.close();

    topic.put("tea", null);
    purge();

    var next = fetch(topic.name(), 0, first.getNextOffset());
    next.getPositionBuilder().setCursor(first.getCursor());
    assertThat(refusalOf(() -> topic.log().fetch(next.build())).getReason())
        .isEqualTo(Reason.REASON_RESYNC_REQUIRED);
    Consumer resumed = consumer();
    resumed.seek(saved);
    for (Consumer reader : List.of(toEnd, toTime, resumed)) {
      assertThatThrownBy(() -> reader.poll(Duration.ofSeconds(10)))
          .isInstanceOf(ResyncRequiredException.class);
    }
  }

  private void purge() {
    topic.compact();
    topic.compact();
  }

  @Test
  void aTrimmedRecordLeavesByNoRoute(@TempDir Path directory) throws IOException {
    topic
        .log()
        .produce(topic.batch(keyed("a", "secret"), keyed("b", "kept"), keyed("c", "kept")).build());
    topic.trim(1);

    FetchResponse fetched = topic.log().fetch(fetch(topic.name(), 0, 1).setEncoded(true).build());
    ConsumeResponse streamed = firstMessage();
    Path backup = directory.resolve("backup");
    lockstep.backups().write(backup, Set.of(topic.name()), (stage, done, total) -> {});

    for (ByteString bytes :
        List.of(
            fetched.toByteString(),
            streamed.toByteString(),
            ByteString.copyFrom(Files.readAllBytes(backup)))) {
      assertThat(bytes.toStringUtf8()).contains("kept").doesNotContain("secret");
    }
    assertThat(StoredRecords.decode(fetched.getBatches(0)))
        .map(Record::getOffset)
        .containsExactly(1L, 2L);
    assertThat(topic.get("a")).isEmpty();
    assertThat(
            topic
                .log()
                .getOffset(offset(OffsetKind.OFFSET_KIND_TIME).setTimestampMs(0).build())
                .getOffset())
        .isEqualTo(1);
  }

  @Test
  void aTableViewLosesTheKeysThatATrimTakes() {
    topic.put("tea", "1");
    topic.put("jam", "1");
    try (TableView view = lockstep.consumer().buildTableView(topic.name())) {
      view.awaitCaughtUp(LocalCluster.PATIENCE);

      topic.trim(1);

      eventually().until(() -> view.get("tea".getBytes(UTF_8)).isEmpty());
      assertThat(view.toMap().values()).map(ConsumerRecord::offset).containsExactly(1L);
      assertThat(view.resyncs()).isZero();
    }
  }

  @Test
  void theRestOfATrimmedBatchComesInPiecesThatFitAResponse() {
    RecordList.Builder records = RecordList.newBuilder();
    IntStream.range(0, 7).forEach(key -> records.addRecords(keyed("k" + key, "x".repeat(1 << 20))));
    topic
        .log()
        .produce(
            topic
                .batch()
                .setPartition(0)
                .setEncoded(
                    Batches.encode(records.build().toByteString(), 7, Compression.COMPRESSION_ZSTD))
                .build());
    topic.trim(1);

    var offsets = new ArrayList<Long>();
    for (long next = 1; next < 7; ) {
      FetchResponse page = topic.log().fetch(fetch(topic.name(), 0, next).setEncoded(true).build());
      for (StoredBatch batch : page.getBatchesList()) {
        StoredRecords.decode(batch).forEach(record -> offsets.add(record.getOffset()));
      }
      next = page.getNextOffset();
    }
    assertThat(offsets).containsExactly(1L, 2L, 3L, 4L, 5L, 6L);
  }

  @Test
  void aPartitionCannotBeReadWhileARestoreFillsIt() {
    RestoreGrpc.newBlockingStub(cluster.channel("n1"))
        .restoreBatches(
            RestoreBatchesRequest.newBuilder()
                .setTopic(topic.name())
                .setSource(
                    RestoreSource.newBuilder().setId("test").setStartOffset(0).setEndOffset(20))
                .setFromOffset(0)
                .setNextOffset(10)
                .build());

    assertThat(
            List.of(
                refusalOf(() -> topic.records("")),
                refusalOf(() -> topic.records("n1")),
                refusalOf(() -> topic.log().fetch(fetch(topic.name(), 0, 15).build())),
                refusalOf(() -> topic.get("k")),
                refusalOf(
                    () -> topic.log().getOffset(offset(OffsetKind.OFFSET_KIND_LATEST).build())),
                firstMessage().getParts(0).getError()))
        .allSatisfy(
            refusal -> assertThat(refusal.getReason()).isEqualTo(Reason.REASON_RESTORE_UNFINISHED));
  }

  @Test
  void aReadThatStopsAtAnOpenTransactionSaysWhich() {
    topic.put("before", "1");
    Consumer waiting = consumer();
    assertThat(waiting.poll(LocalCluster.PATIENCE)).hasSize(1);
    assertThat(waiting.blockingTransaction(partition)).isEmpty();

    try (TransactionalProducer job = lockstep.producer().buildTransactional("nightly")) {
      job.begin();
      job.send(ProducerRecord.of(topic.name(), "open".getBytes(UTF_8), new byte[1])).join();

      var named = new BlockingTransaction(Optional.of("nightly"), 1);
      eventually()
          .pollInSameThread()
          .until(
              () ->
                  waiting.poll(POLL).isEmpty()
                      && waiting.blockingTransaction(partition).isPresent());
      assertThat(waiting.blockingTransaction(partition)).contains(named);
      Consumer asking = consumer();
      asking.endOffsets(List.of(partition));
      assertThat(asking.blockingTransaction(partition)).contains(named);
      assertThat(
              topic
                  .log()
                  .fetch(fetch(topic.name(), 0, 0).build())
                  .getBlockingTransaction()
                  .getTransactionalId())
          .isEqualTo("nightly");
      job.commit();
    }
    assertThat(waiting.poll(LocalCluster.PATIENCE)).hasSize(1);
    assertThat(waiting.blockingTransaction(partition)).isEmpty();
  }

  @Test
  void recordsThatCameOneByOneDuringAPauseComeBackTogether() {
    topic.put("first", "1");
    Consumer paused = consumer();
    assertThat(paused.poll(LocalCluster.PATIENCE)).hasSize(1);
    IntStream.range(0, 100).forEach(key -> topic.put("k" + key, "v"));

    var records = new ArrayList<ConsumerRecord>();
    int polls = 0;
    for (; records.size() < 100 && polls < 100; polls++) {
      records.addAll(paused.poll(LocalCluster.PATIENCE));
    }
    assertThat(records).hasSize(100);
    // The last few may still have been on their way.
    assertThat(polls).isLessThan(20);
  }

  private Consumer consumer() {
    Consumer consumer = lockstep.consumer().build();
    consumer.assign(List.of(partition));
    return consumer;
  }

  private GetOffsetRequest.Builder offset(OffsetKind kind) {
    return GetOffsetRequest.newBuilder().setTopic(topic.name()).setKind(kind);
  }

  private ConsumeResponse firstMessage() {
    var request =
        ConsumeRequest.newBuilder()
            .setEncoded(true)
            .addPositions(Position.newBuilder().setTopic(topic.name()));
    var messages = new ArrayList<ConsumeResponse>();
    try (Context.CancellableContext call = Context.current().withCancellation()) {
      call.run(() -> messages.add(topic.log().consume(request.build()).next()));
    }
    return messages.get(0);
  }
}
