package dev.lockstep.statemachine.transactions;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.AbortRow;
import dev.lockstep.internal.state.AppendOrBuilder;
import dev.lockstep.internal.state.EndedRow;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.Enlistment;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.OpenRow;
import dev.lockstep.internal.state.TransactionTag;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.replica.Rejections;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One partition's part in transactions: which are open in it, and which have ended.
 *
 * <p>A transaction opens only once its coordinator has enlisted this partition, and never after its
 * marker. So a delayed write can neither join a later transaction nor open one that nobody will
 * end.
 */
public final class PartitionTransactions {
  /** Replicas must agree on it. Beyond it, {@code forgotten_marker_index} does their job. */
  static final int MAX_ENDED = 1024;

  private static final char ENDED = 'e';

  private final LogHead.Builder head;

  /** Both by producer id. */
  private final Map<Long, OpenRow> open = new ConcurrentHashMap<>();

  private final SortedMap<Long, EndedRow> ended = new TreeMap<>();

  public PartitionTransactions(RowCursor rows, LogHead.Builder head) {
    this.head = head;
    rows.forEach(ENDED, EndedRow.parser(), row -> ended.put(row.getMarker().getProducerId(), row));
    rows.forEach(
        BatchRows.OPEN,
        OpenRow.parser(),
        row -> open.put(row.getTransaction().getProducerId(), row));
  }

  public static Optional<Transaction> transactionOf(AppendOrBuilder append) {
    return append.getTransactionalId().isEmpty()
        ? Optional.empty()
        : Optional.of(
            Transaction.newBuilder()
                .setTransactionalId(append.getTransactionalId())
                .setProducerId(append.getProducer().getProducerId())
                .setEpoch(
                    append.getEnlistment().hasKafkaEpoch()
                        ? append.getEnlistment().getTransactionNumber()
                        : append.getProducer().getEpoch())
                .build());
  }

  /** Thread-safe. */
  public boolean isOpen(Transaction transaction) {
    return find(transaction).isPresent();
  }

  /** Empty unless it is open here. Thread-safe. */
  public Optional<OpenRow> find(Transaction transaction) {
    return Optional.ofNullable(open.get(transaction.getProducerId()))
        .filter(row -> row.getTransaction().equals(transaction));
  }

  /** Stands for the coordinator's answer while the transaction is open here. Thread-safe. */
  public Optional<Enlistment> enlistmentOf(Transaction transaction, EnlistMode mode) {
    if (mode == EnlistMode.NATIVE) {
      return find(transaction).map(row -> Enlistment.getDefaultInstance());
    }
    return Optional.ofNullable(open.get(transaction.getProducerId()))
        .filter(row -> row.hasKafkaEpoch() && row.getKafkaEpoch() == transaction.getEpoch())
        .map(
            row ->
                Enlistment.newBuilder()
                    .setKafkaEpoch(row.getKafkaEpoch())
                    .setTransactionNumber(row.getTransaction().getEpoch())
                    .build());
  }

  /** Whether the producer has a transaction open here, under any id and epoch. */
  public boolean hasOpen(long producerId) {
    return open.containsKey(producerId);
  }

  /** Thread-safe. */
  public List<OpenRow> open() {
    return List.copyOf(open.values());
  }

  /** Empty if the transaction may write here. An enlistment without a deadline is none. */
  public Optional<Verdict> refusal(Transaction transaction, Enlistment enlistment) {
    return isOpen(transaction)
        ? Optional.empty()
        : refusalReason(transaction, enlistment)
            .map(why -> Rejections.refuse(why.detail().toBuilder()));
  }

  private Optional<ApiException> refusalReason(Transaction transaction, Enlistment enlistment) {
    EndedRow last = ended.get(transaction.getProducerId());
    if (last != null && last.getMarker().getEpoch() >= transaction.getEpoch()) {
      return Optional.of(TransactionErrors.alreadyEnded(transaction, last.getMarker()));
    }
    OpenRow other = open.get(transaction.getProducerId());
    if (other != null
        && !other.getTransaction().getTransactionalId().equals(transaction.getTransactionalId())) {
      return Optional.of(TransactionErrors.sharedProducer(transaction));
    }
    // A retry asks the coordinator again, which knows whether the marker has been sent.
    if (other != null
        || enlistment.getDeadlineMs() == 0
        || enlistment.getAskedAtIndex() < head.getForgottenMarkerIndex()) {
      return Optional.of(TransactionErrors.pending(transaction));
    }
    if (open.size() >= Coordination.MAX_OPEN_PER_PARTITION) {
      return Optional.of(
          new ApiException(
              Reason.REASON_OVERLOADED,
              "A partition can have at most %s open transactions. Retry."
                  .formatted(Coordination.MAX_OPEN_PER_PARTITION)));
    }
    return Optional.empty();
  }

  /** Call just before storing a write that has no {@link #refusal}. */
  public TransactionTag enter(Transaction transaction, Enlistment enlistment, RowBatch rows) {
    long producer = transaction.getProducerId();
    OpenRow row = open.get(producer);
    if (row == null) {
      OpenRow.Builder opened =
          OpenRow.newBuilder()
              .setTransaction(transaction)
              .setFirstOffset(head.getEndOffset())
              .setDeadlineMs(enlistment.getDeadlineMs());
      if (enlistment.hasKafkaEpoch()) {
        opened.setKafkaEpoch(enlistment.getKafkaEpoch());
      }
      row = opened.build();
      open.put(producer, row);
      rows.put(Keys.of(BatchRows.OPEN, producer), row);
      head.setFirstOpenOffset(BatchRows.stableOffset(head));
    }
    return TransactionTag.newBuilder()
        .setProducerId(producer)
        .setFirstOffset(row.getFirstOffset())
        .build();
  }

  /** Returns whether the marker has ended a transaction that was open. A repeat changes nothing. */
  public boolean mark(Marker marker, long index, RowBatch rows) {
    remember(marker, index, rows);
    OpenRow row = open.get(marker.getProducerId());
    if (row == null || !TransactionErrors.isOf(row.getTransaction(), marker)) {
      return false;
    }
    open.remove(marker.getProducerId());
    rows.delete(Keys.of(BatchRows.OPEN, marker.getProducerId()));
    head.clearFirstOpenOffset();
    open.values().stream()
        .mapToLong(OpenRow::getFirstOffset)
        .min()
        .ifPresent(head::setFirstOpenOffset);
    if (marker.getFate() != Fate.FATE_COMMITTED && head.getEndOffset() > row.getFirstOffset()) {
      rows.put(
          Keys.of(BatchRows.ABORT, row.getFirstOffset()),
          AbortRow.newBuilder().setEndOffset(head.getEndOffset()).build());
      head.setAbortedEnd(head.getEndOffset());
    }
    return true;
  }

  private void remember(Marker marker, long index, RowBatch rows) {
    EndedRow known = ended.get(marker.getProducerId());
    Marker highest = marker;
    if (known != null && known.getMarker().getEpoch() >= marker.getEpoch()) {
      highest = known.getMarker();
      // The row then stands for a marker of another id too, and must be as recent as that one.
      if (!TransactionErrors.namesOtherId(marker, highest.getTransactionalId())) {
        return;
      }
    }
    EndedRow row = EndedRow.newBuilder().setMarker(highest).setIndex(index).build();
    ended.put(marker.getProducerId(), row);
    rows.put(Keys.of(ENDED, marker.getProducerId()), row);
    if (ended.size() > MAX_ENDED) {
      EndedRow oldest =
          Collections.min(ended.values(), Comparator.comparingLong(EndedRow::getIndex));
      ended.remove(oldest.getMarker().getProducerId());
      rows.delete(Keys.of(ENDED, oldest.getMarker().getProducerId()));
      head.setForgottenMarkerIndex(oldest.getIndex());
    }
  }
}
