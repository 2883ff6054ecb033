package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Compression.COMPRESSION_LZ4;
import static dev.lockstep.api.v1.Compression.COMPRESSION_NONE;
import static dev.lockstep.api.v1.Compression.COMPRESSION_ZSTD;
import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_MALFORMED_BATCH;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_REPLICA;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.record;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static io.grpc.Status.Code.NOT_FOUND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.server.OnThreeNodes;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Limits;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each limit at its edge and one beyond, through a node that has to forward. */
class LimitsTest extends OnThreeNodes {
  private String topic;
  private LogGrpc.LogBlockingStub log;

  @BeforeEach
  void createTopic() {
    topic = newTopic(1);
    log = cluster.log(cluster.namesExcept(cluster.awaitLeader(topic, 0)).get(0));
  }

  @Test
  void theLargestBatchIsReadableWithDefaultSettings() {
    var setting =
        AlterTopicRequest.newBuilder()
            .setName(topic)
            .putSet("max.message.bytes", "" + Limits.MAX_BATCH_BYTES);
    Record largest = ofSize(Limits.MAX_BATCH_BYTES - 5);
    assertNotWritten(REASON_TOO_LARGE, batch(topic).addRecords(largest));
    cluster.admin("n1").alterTopic(setting.build());

    assertNotWritten(REASON_TOO_LARGE, batch(topic).addRecords(ofSize(Limits.MAX_BATCH_BYTES - 4)));
    log.produce(batch(topic).addRecords(largest).build());
    log.produce(batch(topic).addRecords(largest).build());

    for (boolean encoded : List.of(false, true)) {
      var greedy = fetch(topic, 0, 0).setEncoded(encoded).setMaxBytes(Integer.MAX_VALUE);
      assertThat(log.fetch(greedy.build()).getNextOffset()).isEqualTo(1);
    }
    assertReadBack(List.of(largest, largest));

    Position start = Position.newBuilder().setTopic(topic).build();
    var twice =
        ConsumeRequest.newBuilder().addPositions(start).addPositions(start).setAnyRole(true);
    Iterator<ConsumeResponse> stream = log.consume(twice.setMaxBytes(Integer.MAX_VALUE).build());
    for (int message = 0; message < 4; message++) {
      assertThat(stream.next().getParts(0).getRecords().getRecordsCount()).isEqualTo(1);
    }
  }

  @Test
  void recordAndDecompressedSizes() {
    Record largest = ofSize(Limits.MAX_RECORD_BYTES);
    int rest = Limits.MAX_UNCOMPRESSED_BATCH_BYTES - 2 * (Limits.MAX_RECORD_BYTES + 5) - 4;
    List<Record> fullest = List.of(largest, largest, ofSize(rest));
    assertThat(packed(fullest).getUncompressedBytes())
        .isEqualTo(Limits.MAX_UNCOMPRESSED_BATCH_BYTES);

    assertNotWritten(
        REASON_TOO_LARGE, encoded(packed(List.of(ofSize(Limits.MAX_RECORD_BYTES + 1)))));
    assertNotWritten(
        REASON_TOO_LARGE, encoded(packed(List.of(largest, largest, ofSize(rest + 1)))));
    log.produce(encoded(packed(fullest)).build());

    assertReadBack(fullest);
  }

  @Test
  void countsOfRecordsAndHeaders() {
    Record.Builder headed =
        Record.newBuilder()
            .addAllHeaders(
                Collections.nCopies(Limits.MAX_HEADERS_PER_RECORD, Header.getDefaultInstance()));
    var most = new ArrayList<>(Collections.nCopies(Limits.MAX_RECORDS_PER_BATCH, record("")));
    most.set(0, headed.build());

    assertNotWritten(
        REASON_TOO_LARGE,
        batch(topic, "fine").addRecords(headed.addHeaders(Header.getDefaultInstance())));
    assertNotWritten(REASON_TOO_LARGE, batch(topic, "one more").addAllRecords(most));
    log.produce(batch(topic).addAllRecords(most).build());

    assertReadBack(most);
  }

  @Test
  void malformedBatchesAreRefused() {
    EncodedBatch good = packed(List.of(ofSize(1000)));
    ByteString cut = Batches.decompress(good).substring(0, 500);
    ByteString headerNotUtf8 = ByteString.fromHex("0a051a030a01ff");

    Stream.of(
            good.toBuilder().setCrc32C(good.getCrc32C() + 1).build(),
            good.toBuilder().setRecordCount(2).build(),
            good.toBuilder().setUncompressedBytes(good.getUncompressedBytes() - 1).build(),
            good.toBuilder().setUncompressedBytes(good.getUncompressedBytes() + 1).build(),
            good.toBuilder().setCompression(COMPRESSION_LZ4).build(),
            good.toBuilder().setCompressionValue(9).build(),
            EncodedBatch.getDefaultInstance(),
            Batches.encode(cut, 1, COMPRESSION_NONE),
            Batches.encode(headerNotUtf8, 1, COMPRESSION_NONE),
            packed(List.of(Record.newBuilder().setOffset(5).build())))
        .forEach(malformed -> assertNotWritten(REASON_MALFORMED_BATCH, encoded(malformed)));
    Stream.of(
            batch(topic),
            encoded(good).addRecords(record("both")),
            encoded(good).clearPartition(),
            batch(topic, "value").setAcksValue(9),
            batch(topic, "value").setProducer(ProducerSequence.getDefaultInstance()),
            batch(topic).addRecords(Record.newBuilder().setTimestampMs(-1)))
        .forEach(invalid -> assertNotWritten(REASON_INVALID_REQUEST, invalid));
  }

  @Test
  void anErrorAboutHugeTextStillFitsTheTrailers() {
    String huge = "\u20ac".repeat(100_000);

    assertRefused(NOT_FOUND, REASON_UNKNOWN_TOPIC, () -> log.produce(batch(huge, "value").build()));
    assertRefused(NOT_FOUND, REASON_UNKNOWN_REPLICA, () -> readAll(log, topic, 0, huge));
  }

  @Test
  void answersThatNobodyReadsAreBoundedAndFreedWithTheirConnection() {
    log.produce(batch(topic).addRecords(ofSize(1 << 20)).build());
    String leader = cluster.awaitLeader(topic, 0);
    FetchRequest request = fetch(topic, 0, 0).build();
    long budgetInAnswers = cluster.config(leader).tuning().memoryBudgetBytes() >> 20;
    for (int i = 0; i < budgetInAnswers; i++) {
      assertThat(cluster.log(leader).fetch(request).getRecordsCount()).isEqualTo(1);
    }

    ManagedChannel deaf =
        NettyChannelBuilder.forTarget(cluster.config(leader).advertise().toString())
            .usePlaintext()
            .flowControlWindow(64 << 10)
            .build();
    try {
      for (int i = 0; i < budgetInAnswers; i++) {
        var call = deaf.newCall(LogGrpc.getFetchMethod(), CallOptions.DEFAULT);
        call.start(new ClientCall.Listener<>() {}, new Metadata());
        call.sendMessage(request);
        call.halfClose();
      }
      await()
          .atMost(PATIENCE)
          .untilAsserted(
              () ->
                  assertRefused(
                      Status.Code.RESOURCE_EXHAUSTED, REASON_OVERLOADED, () -> log.fetch(request)));
    } finally {
      deaf.shutdownNow();
    }
    await()
        .atMost(PATIENCE)
        .ignoreExceptions()
        .until(() -> log.fetch(request).getRecordsCount() == 1);
  }

  private void assertNotWritten(Reason reason, ProduceRequest.Builder request) {
    ErrorDetail refusal =
        assertRefused(INVALID_ARGUMENT, reason, () -> log.produce(request.build()));
    assertThat(refusal.getOutcome()).isEqualTo(OUTCOME_NOT_WRITTEN);
    assertThat(log.fetch(fetch(topic, 0, 0).build()).getEndOffset()).isZero();
  }

  private void assertReadBack(List<Record> expected) {
    cluster.awaitInSync(topic);
    for (String replica : cluster.names()) {
      List<Record> read =
          readAll(log, topic, 0, replica).stream()
              .map(stored -> stored.toBuilder().clearOffset().clearTimestampMs().build())
              .toList();
      // Compared apart from AssertJ, which would print megabytes.
      assertThat(read.equals(expected)).as("the copy on %s is what was sent", replica).isTrue();
    }
  }

  private ProduceRequest.Builder encoded(EncodedBatch encoded) {
    return batch(topic).setEncoded(encoded);
  }

  private static EncodedBatch packed(List<Record> records) {
    return Batches.encode(
        RecordList.newBuilder().addAllRecords(records).build().toByteString(),
        records.size(),
        COMPRESSION_ZSTD);
  }

  private static Record ofSize(int serializedBytes) {
    int framing = record("x".repeat(serializedBytes)).getSerializedSize() - serializedBytes;
    Record sized = record("x".repeat(serializedBytes - framing));
    assertThat(sized.getSerializedSize()).isEqualTo(serializedBytes);
    return sized;
  }
}
