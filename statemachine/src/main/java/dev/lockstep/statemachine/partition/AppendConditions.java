package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_CONDITION_FAILED;
import static dev.lockstep.api.v1.Reason.REASON_KEY_REQUIRED;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_WRONG_CLEANUP_POLICY;
import static dev.lockstep.statemachine.replica.Rejections.refuse;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHeadOrBuilder;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.batches.RecordScanner;
import dev.lockstep.statemachine.compaction.IndexUpdater;
import dev.lockstep.statemachine.compaction.KeyIndex;
import dev.lockstep.wire.ApiException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.function.Supplier;

/** Checks an append against the topic's policy and the producer's condition. */
final class AppendConditions {
  private final LogHeadOrBuilder head;
  private final IndexUpdater index;
  private final Supplier<LogView> views;

  /** The batches of the entry being applied, which the index cannot have yet. */
  private final Queue<BatchRow> unscanned = new ArrayDeque<>(1);

  private final Map<ByteString, KeyIndex.Latest> scanned = new HashMap<>();

  AppendConditions(LogHeadOrBuilder head, IndexUpdater index, Supplier<LogView> views) {
    this.head = head;
    this.index = index;
    this.views = views;
  }

  void noteAppended(BatchRow row, ByteString payload) {
    if (head.getPolicy().getCompact() && !row.hasTransaction()) {
      unscanned.add(row.toBuilder().setPayload(payload).build());
    }
  }

  void forgetAppended() {
    unscanned.clear();
    scanned.clear();
  }

  /** Empty if the batch may be appended. */
  Optional<Verdict> refusal(Append append, ByteString payload) {
    if (append.getTopicRevision() < head.getPolicy().getFenceRevision()) {
      return Optional.of(
          refuse(
              REASON_OVERLOADED,
              "The topic's partitions or cleanup.policy changed while the batch was on its way."
                  + " Retry."));
    }
    boolean compacted = head.getPolicy().getCompact();
    if (compacted && append.getBatch().getHasRecordWithoutKey()) {
      return Optional.of(
          refuse(
              REASON_KEY_REQUIRED,
              "A record has no key, but the topic is compacted (cleanup.policy) and keeps the"
                  + " latest record of each key. Give every record a key."));
    }
    Condition condition = append.getCondition();
    return switch (condition.getKindCase()) {
      case KIND_NOT_SET -> Optional.empty();
      case END_OFFSET -> checkEnd(condition.getEndOffset());
      case KEY_OFFSET, KEY_ABSENT ->
          compacted
              ? checkKey(condition, keyOf(append, payload))
              : Optional.of(
                  refuse(
                      REASON_WRONG_CLEANUP_POLICY,
                      "A condition on a key needs a topic whose cleanup.policy includes compact."));
    };
  }

  private Optional<Verdict> checkEnd(long expected) {
    if (expected == head.getEndOffset()) {
      return Optional.empty();
    }
    String message = "The end offset is %s, not %s.".formatted(head.getEndOffset(), expected);
    return Optional.of(refuse(failed(message)));
  }

  private Optional<Verdict> checkKey(Condition condition, ByteString key) {
    OptionalLong expected =
        condition.hasKeyOffset() ? OptionalLong.of(condition.getKeyOffset()) : OptionalLong.empty();
    OptionalLong actual = latest(key);
    if (actual.equals(expected)) {
      return Optional.empty();
    }
    ErrorDetail.Builder detail =
        failed("The key is %s, not %s.".formatted(describe(actual), describe(expected)));
    actual.ifPresent(detail::setKeyOffset);
    return Optional.of(refuse(detail));
  }

  private OptionalLong latest(ByteString key) {
    while (!unscanned.isEmpty()) {
      for (var record = new RecordScanner(unscanned.remove()); record.next(); ) {
        scanned.put(record.key(), new KeyIndex.Latest(record.offset(), record.isTombstone()));
      }
    }
    KeyIndex.Latest inThisEntry = scanned.get(key);
    if (inThisEntry != null) {
      return inThisEntry.liveOffset(head.getStartOffset());
    }
    index.prepareSearch(Long.MAX_VALUE);
    try (LogView view = views.get()) {
      return KeyIndex.find(view, key);
    }
  }

  private static ByteString keyOf(Append append, ByteString payload) {
    var record =
        new RecordScanner(
            BatchRow.newBuilder().setHeader(append.getBatch()).setPayload(payload).build());
    record.next();
    return record.key();
  }

  private ErrorDetail.Builder failed(String message) {
    return ApiException.describe(REASON_CONDITION_FAILED, message + " Nothing was appended.")
        .setEndOffset(head.getEndOffset());
  }

  private static String describe(OptionalLong offset) {
    return offset.isPresent() ? "at offset " + offset.getAsLong() : "absent";
  }
}
