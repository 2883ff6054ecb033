package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_OUT_OF_ORDER_SEQUENCE;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_SEQUENCE_TOO_OLD;
import static dev.lockstep.statemachine.replica.Rejections.refuse;
import static java.util.Comparator.comparingLong;

import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.Appended;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.ProducerRow;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.transactions.PartitionTransactions;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** The last few batches of each idempotent producer in one partition, for deduplicating retries. */
final class ProducerTable {
  /** Replicas with different bounds would diverge. */
  static final int MAX_PRODUCERS = 4096;

  /** With Kafka's producers that are too recent to be forgotten. */
  static final int MAX_WITH_RECENT = 65_536;

  /** Longer than Kafka's clients retry by default, which is 2 to 5 minutes. */
  static final Duration KAFKA_RETRY_SPAN = Duration.ofMinutes(15);

  static final char PRODUCER = 'p';

  /** Kafka's sequences wrap, so half of them count as past. */
  private static final long MAX_RECORDS_BACK = 1 << 30;

  private static final ProducerRow.Batch UNKNOWN_PLACE =
      ProducerRow.Batch.newBuilder().setBaseOffset(-1).build();

  /** The producer that wrote longest ago comes first. */
  private final Map<Long, ProducerRow> producers = new LinkedHashMap<>();

  private final PartitionTransactions transactions;
  private final IntSupplier level;
  private long highestExpiredId;

  /** The level is that of the entry being applied. */
  ProducerTable(
      RowCursor rows,
      long highestExpiredId,
      PartitionTransactions transactions,
      IntSupplier level) {
    this.transactions = transactions;
    this.level = level;
    this.highestExpiredId = highestExpiredId;
    var stored = new ArrayList<ProducerRow>();
    rows.forEach(PRODUCER, ProducerRow.parser(), stored::add);
    stored.sort(comparingLong(producer -> latest(producer).getBaseOffset()));
    stored.forEach(producer -> producers.put(producer.getProducerId(), producer));
  }

  long highestExpiredId() {
    return highestExpiredId;
  }

  /**
   * The result for a duplicate, fenced or out-of-order batch; empty if it is the producer's next.
   *
   * @param opensTransaction whether the batch opens a transaction, of which nothing was ever stored
   *     here
   */
  Optional<Verdict> check(Append append, boolean opensTransaction) {
    ProducerSequence sent = append.getProducer();
    BatchHeader batch = append.getBatch();
    ProducerRow known = producers.get(sent.getProducerId());
    if (level.getAsInt() >= CommandLevels.V3 && mixesUses(append, known, opensTransaction)) {
      return Optional.of(
          refuse(
              REASON_INVALID_REQUEST,
              "Producer %s is used both in a transaction and outside it. Register a producer for each use."
                  .formatted(sent.getProducerId())));
    }
    if (known == null && producers.size() >= MAX_WITH_RECENT) {
      return Optional.of(
          refuse(
              REASON_OVERLOADED,
              "The partition has had %s producers in the last %s minutes. Retry."
                  .formatted(MAX_WITH_RECENT, KAFKA_RETRY_SPAN.toMinutes())));
    }
    if (known == null && append.getKafkaProducer() && sent.getProducerId() <= highestExpiredId) {
      // Kafka's producers cannot start afresh. One that was forgotten has long stopped retrying.
      return Optional.empty();
    }
    if (known == null && !opensTransaction && sent.getProducerId() <= highestExpiredId) {
      return Optional.of(
          refuse(
              REASON_PRODUCER_EXPIRED,
              "The partition keeps nothing on producers as old as %s. Register a new producer id."
                  .formatted(sent.getProducerId())));
    }
    if (known == null || sent.getEpoch() > known.getEpoch()) {
      return expect(0, sent);
    }
    if (sent.getEpoch() < known.getEpoch()) {
      return Optional.of(
          refuse(
              REASON_PRODUCER_FENCED,
              "Producer %s has moved on from epoch %s to %s."
                  .formatted(sent.getProducerId(), sent.getEpoch(), known.getEpoch())));
    }
    for (ProducerRow.Batch earlier : known.getWindowList()) {
      if (earlier.getSequence() == sent.getSequence()
          && earlier.getRecordCount() == batch.getRecordCount()
          && (append.getKafkaProducer() || earlier.getCrc32C() == batch.getCrc32C())) {
        return Optional.of(duplicateOf(earlier));
      }
    }
    long next = latest(known).getSequence() + latest(known).getRecordCount();
    if (append.getKafkaProducer()) {
      // Told that it is out of order, the producer would send all that is unanswered under a new
      // epoch.
      long recordsBack = (next - sent.getSequence()) & Integer.MAX_VALUE;
      boolean stored =
          recordsBack >= batch.getRecordCount()
              && recordsBack <= Math.min(known.getRecordCount(), MAX_RECORDS_BACK);
      return stored
          ? Optional.of(duplicateOf(UNKNOWN_PLACE))
          : expect(next & Integer.MAX_VALUE, sent);
    }
    return sent.getSequence() < known.getWindow(0).getSequence()
        ? Optional.of(tooOld(sent))
        : expect(next, sent);
  }

  /**
   * A transactional batch could be mistaken for a retry of a plain one, or the reverse, and be
   * committed or aborted with it. A plain batch with a higher epoch would fence the open
   * transaction.
   */
  private boolean mixesUses(Append append, @Nullable ProducerRow known, boolean opensTransaction) {
    ProducerSequence sent = append.getProducer();
    boolean sameEpoch = known != null && known.getEpoch() == sent.getEpoch();
    if (!append.getTransactionalId().isEmpty()) {
      // Before KIP-890, Kafka's producers keep one epoch for all their transactions.
      return opensTransaction
          && known != null
          && sameEpoch
          && !(append.getKafkaProducer() && known.getTransactional());
    }
    // A retry of a plain batch from before the transaction is fenced by its epoch.
    return known != null
        && sent.getEpoch() >= known.getEpoch()
        && (transactions.hasOpen(sent.getProducerId()) || (sameEpoch && known.getTransactional()));
  }

  void record(Append append, Appended appended, long timeMs, RowBatch rows) {
    ProducerSequence sent = append.getProducer();
    BatchHeader batch = append.getBatch();
    ProducerRow known = producers.remove(sent.getProducerId());
    var updated =
        ProducerRow.newBuilder()
            .setProducerId(sent.getProducerId())
            .setEpoch(sent.getEpoch())
            .setKafka(append.getKafkaProducer());
    updated.setTransactional(
        level.getAsInt() >= CommandLevels.V3 && !append.getTransactionalId().isEmpty());
    if (known != null && known.getEpoch() == sent.getEpoch()) {
      int count = known.getWindowCount();
      int kept = Math.min(count, Limits.DEDUPLICATION_WINDOW - 1);
      updated.addAllWindow(known.getWindowList().subList(count - kept, count));
      updated.setRecordCount(known.getRecordCount());
    }
    if (append.getKafkaProducer()) {
      updated.setRecordCount(updated.getRecordCount() + batch.getRecordCount());
    }
    updated.addWindow(
        ProducerRow.Batch.newBuilder()
            .setSequence(sent.getSequence())
            .setRecordCount(batch.getRecordCount())
            .setCrc32C(batch.getCrc32C())
            .setBaseOffset(appended.getBaseOffset())
            .setAppendTimeMs(appended.getAppendTimeMs()));
    if (timeMs != appended.getAppendTimeMs()) {
      updated.setUsedMs(timeMs);
    }
    ProducerRow row = updated.build();
    producers.put(sent.getProducerId(), row);
    rows.put(Keys.of(PRODUCER, sent.getProducerId()), row);
    expire(Long.MIN_VALUE, timeMs, rows);
  }

  /**
   * Forgets producers that last wrote before the time, and the idlest beyond the bound. Those with
   * an open transaction stay. They are fewer than the bound. So does a recent one of Kafka, whose
   * retry would be taken for a new batch, and with it all that wrote later.
   */
  void expire(long beforeMs, long timeMs, RowBatch rows) {
    for (Iterator<ProducerRow> oldestFirst = producers.values().iterator();
        oldestFirst.hasNext(); ) {
      ProducerRow producer = oldestFirst.next();
      if ((producers.size() <= MAX_PRODUCERS && usedMs(producer) >= beforeMs)
          || (producer.getKafka() && timeMs - usedMs(producer) < KAFKA_RETRY_SPAN.toMillis())) {
        return;
      }
      if (level.getAsInt() >= CommandLevels.V3 && transactions.hasOpen(producer.getProducerId())) {
        continue;
      }
      oldestFirst.remove();
      rows.delete(Keys.of(PRODUCER, producer.getProducerId()));
      highestExpiredId = Math.max(highestExpiredId, producer.getProducerId());
    }
  }

  private static Optional<Verdict> expect(long expected, ProducerSequence sent) {
    if (sent.getSequence() == expected) {
      return Optional.empty();
    }
    String message =
        "Producer %s sent sequence %s, but the next is %s. A retry must repeat the same bytes."
            .formatted(sent.getProducerId(), sent.getSequence(), expected);
    return Optional.of(
        refuse(
            ApiException.describe(REASON_OUT_OF_ORDER_SEQUENCE, message)
                .setExpectedSequence(expected)));
  }

  private static Verdict tooOld(ProducerSequence sent) {
    String message =
        ("Producer %s used sequence %s more than %s batches ago, so the partition can no longer"
                + " tell whether this is the batch that it stored.")
            .formatted(sent.getProducerId(), sent.getSequence(), Limits.DEDUPLICATION_WINDOW);
    return refuse(
        ApiException.describe(REASON_SEQUENCE_TOO_OLD, message)
            .setOutcome(Outcome.OUTCOME_UNKNOWN));
  }

  private static Verdict duplicateOf(ProducerRow.Batch earlier) {
    return Verdict.newBuilder()
        .setAppended(
            Appended.newBuilder()
                .setBaseOffset(earlier.getBaseOffset())
                .setAppendTimeMs(earlier.getAppendTimeMs())
                .setDuplicate(true))
        .build();
  }

  private static long usedMs(ProducerRow producer) {
    return producer.hasUsedMs() ? producer.getUsedMs() : latest(producer).getAppendTimeMs();
  }

  private static ProducerRow.Batch latest(ProducerRow producer) {
    return producer.getWindow(producer.getWindowCount() - 1);
  }
}
