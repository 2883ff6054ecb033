package dev.lockstep.server.backup;

import static dev.lockstep.api.v1.Compression.COMPRESSION_ZSTD;
import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_MALFORMED_BATCH;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_CONFLICT;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.server.KeyedTopic.keyed;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.BeginRestoreRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.api.v1.RestoreBatchesRequest;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.RestoreSource;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Limits;
import java.util.Collections;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** The {@code Restore} service, called as no restore would call it. */
class RestoreApiTest extends OnSourceNode {
  private static final RestoreSource TEN_TO_TWENTY =
      RestoreSource.newBuilder().setId("test").setStartOffset(10).setEndOffset(20).build();

  private final KeyedTopic topic = KeyedTopic.create(source);

  @Test
  void aStretchIsStoredOnceHoweverOftenAndLateItComes() {
    RestoreBatchesRequest.Builder first = stretch(10, 15, batch(9, at(9), at(11), at(13)));

    assertThat(send(first)).isEqualTo(15);
    assertThat(send(first)).isEqualTo(15);
    assertRefused(REASON_INVALID_REQUEST, stretch(16, 20));
    assertThat(send(stretch(15, 20, batch(17, keyed("k", "v"))))).isEqualTo(20);
    assertThat(topic.put("next", "v")).isEqualTo(20);
    assertThat(send(first)).isEqualTo(20);

    assertThat(topic.lines("")).containsExactly("11 k=v", "13 k=v", "17 k=v", "20 next=v");
  }

  @Test
  void batchesFrom1970KeepTheirTimestampsButAgeFromTheRestore() {
    String hour = "3600000";
    topic.alter(
        "cleanup.policy", "compact,delete", "retention.ms", hour, "min.compaction.lag.ms", hour);

    send(stretch(10, 20, batch(10, at(10)), batch(11, at(11))));
    topic.compact();

    assertThat(topic.records("")).map(Record::getTimestampMs).containsExactly(0L, 0L);
  }

  @Test
  void aTopicIsClosedFromItsCreationUntilItsRestoreIsFinished() {
    var restoring = new KeyedTopic(source, topic.name() + "-restoring");
    var restore = RestoreGrpc.newBlockingStub(source.channel("n1"));
    var join =
        HeartbeatRequest.newBuilder()
            .setGroup("early")
            .setMemberId("m")
            .setJoin(true)
            .addTopics(restoring.name());
    restore.beginRestore(
        BeginRestoreRequest.newBuilder()
            .setTopic(CreateTopicRequest.newBuilder().setName(restoring.name()))
            .build());

    for (ThrowingCallable early :
        List.<ThrowingCallable>of(
            () -> restoring.put("k", "v"),
            () -> restoring.records(""),
            () -> GroupsGrpc.newBlockingStub(source.channel("n1")).heartbeat(join.build()))) {
      assertThat(refusalOf(early).getReason()).isEqualTo(REASON_RESTORE_UNFINISHED);
    }

    restore.setRestoring(SetRestoringRequest.newBuilder().setTopic(restoring.name()).build());
    assertThat(restoring.put("k", "v")).isZero();
  }

  @Test
  void aPartitionTakesOneSourceAndOnlyIfItIsUnused() {
    var written = KeyedTopic.create(source);
    written.put("k", "v");
    written.trim(1);
    assertRefused(REASON_RESTORE_CONFLICT, stretch(10, 10).setTopic(written.name()));

    send(stretch(10, 10));
    assertRefused(
        REASON_RESTORE_CONFLICT,
        stretch(10, 20).setSource(TEN_TO_TWENTY.toBuilder().setId("other")));
    assertRefused(
        REASON_RESTORE_CONFLICT,
        stretch(10, 20).setSource(TEN_TO_TWENTY.toBuilder().setEndOffset(30)));
  }

  @Test
  void whatWouldBreakTheLogIsRefusedAndClaimsNothing() {
    Record plain = keyed("k", "v");
    for (RestoreBatchesRequest.Builder misplaced :
        List.of(
            stretch(10, 20).clearSource(),
            stretch(10, 20).clearNextOffset(),
            stretch(9, 20),
            stretch(11, 20),
            stretch(10, 21),
            stretch(10, 20).setSource(TEN_TO_TWENTY.toBuilder().setEndOffset(Long.MAX_VALUE)),
            stretch(10, 20, batch(-1, at(-1), at(10))),
            stretch(10, 20, batch(9, plain)),
            stretch(10, 20, batch(19, plain, plain)),
            stretch(10, 20, batch(Long.MAX_VALUE, plain, plain)),
            stretch(10, 20, batch(10, at(10), at(14)), batch(14, plain, plain)),
            stretch(10, 20, batch(10, plain).toBuilder().setAppendTimeMs(-1).build()),
            stretch(10, 20, batch(10, plain.toBuilder().setTimestampMs(-1).build())))) {
      assertRefused(REASON_INVALID_REQUEST, misplaced);
    }
    StoredBatch.Builder flipped = batch(10, plain).toBuilder();
    flipped.getBatchBuilder().setCrc32C(flipped.getBatch().getCrc32C() ^ 1);
    for (StoredBatch malformed :
        List.of(
            flipped.build(),
            batch(10),
            batch(10, at(11)),
            batch(10, at(10), at(10)),
            batch(10, at(10), at(Long.MAX_VALUE), at(12)))) {
      assertRefused(REASON_MALFORMED_BATCH, stretch(10, 20, malformed));
    }
    Record large = keyed("k", "x".repeat(Limits.MAX_RECORD_BYTES - 100));
    for (RestoreBatchesRequest.Builder tooLarge :
        List.of(
            stretch(10, 20, batch(10, keyed("k", "x".repeat(Limits.MAX_RECORD_BYTES)))),
            stretch(10, 20, batch(10, large, large), batch(12, large)),
            stretch(10, 20)
                .addAllBatches(
                    Collections.nCopies(Limits.MAX_BATCHES_PER_RESTORE + 1, batch(10, plain))))) {
      assertRefused(REASON_TOO_LARGE, tooLarge);
    }

    assertThat(topic.put("k", "v")).isZero();
  }

  private RestoreBatchesRequest.Builder stretch(long from, long next, StoredBatch... batches) {
    return RestoreBatchesRequest.newBuilder()
        .setTopic(topic.name())
        .setSource(TEN_TO_TWENTY)
        .setFromOffset(from)
        .setNextOffset(next)
        .addAllBatches(List.of(batches));
  }

  private static StoredBatch batch(long baseOffset, Record... records) {
    RecordList list = RecordList.newBuilder().addAllRecords(List.of(records)).build();
    return StoredBatch.newBuilder()
        .setBaseOffset(baseOffset)
        .setBatch(Batches.encode(list.toByteString(), records.length, COMPRESSION_ZSTD))
        .build();
  }

  private static Record at(long offset) {
    return keyed("k", "v").toBuilder().setOffset(offset).build();
  }

  private static long send(RestoreBatchesRequest.Builder request) {
    return RestoreGrpc.newBlockingStub(source.channel("n1"))
        .restoreBatches(request.build())
        .getRestoredOffset();
  }

  private static void assertRefused(Reason reason, RestoreBatchesRequest.Builder request) {
    ErrorDetail refusal = refusalOf(() -> send(request));
    assertThat(refusal.getReason()).as(refusal.getMessage()).isEqualTo(reason);
    assertThat(refusal.getOutcome()).isEqualTo(OUTCOME_NOT_WRITTEN);
  }
}
