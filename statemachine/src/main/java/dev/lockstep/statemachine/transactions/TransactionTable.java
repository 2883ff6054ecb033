package dev.lockstep.statemachine.transactions;

import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Ending;
import dev.lockstep.internal.state.Enlist;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.Enlistment;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.KafkaEnd;
import dev.lockstep.internal.state.KafkaEpochs;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A coordinator's transactional ids. Each decision raises the epoch and leaves an {@link Ending},
 * and no transaction opens until that is finished. Refusals are thrown as {@link ApiException}.
 */
public final class TransactionTable {
  private static final char TRANSACTIONAL_ID = 't';

  private final Map<String, HolderRow> byId = new HashMap<>();

  public TransactionTable(RowCursor rows) {
    rows.forEach(TRANSACTIONAL_ID, HolderRow.parser(), row -> byId.put(idOf(row), row));
  }

  public Optional<HolderRow> find(String id) {
    return Optional.ofNullable(byId.get(id));
  }

  public List<HolderRow> all() {
    return List.copyOf(byId.values());
  }

  /** Those with a transaction that is open, or whose decision has not reached every participant. */
  public List<HolderRow> active() {
    return byId.values().stream().filter(row -> isOpen(row) || row.hasEnding()).toList();
  }

  public void claim(ClaimTransactionalIdRequest claim, ApplyContext context) {
    claim(claim, /* kafka= */ false, context);
  }

  /**
   * Where Kafka would raise the epoch, this takes a new producer id, and so fences by the one rule.
   */
  public Transaction claimForKafka(ClaimTransactionalIdRequest claim, ApplyContext context) {
    String id = claim.getTransactionalId();
    long replaces = claim.getReplacesProducerId();
    // A repeat may be a delayed one, and must not fence the producer that the first gave rise to.
    if (replaces == 0
        || find(id).filter(row -> row.getKafka().getReplacedProducerId() == replaces).isEmpty()) {
      claim(claim, /* kafka= */ true, context);
    }
    return asKafkaNamesIt(find(id).orElseThrow());
  }

  private static Transaction asKafkaNamesIt(HolderRow row) {
    return row.getCurrent().toBuilder().setEpoch(row.getKafka().getCurrent()).build();
  }

  private void claim(ClaimTransactionalIdRequest claim, boolean kafka, ApplyContext context) {
    long replaces = claim.getReplacesProducerId();
    String id = claim.getTransactionalId();
    HolderRow row = byId.getOrDefault(id, HolderRow.getDefaultInstance());
    long owner = row.getCurrent().getProducerId();
    if (owner == claim.getProducerId()) {
      return;
    }
    if (owner == 0) {
      Coordination.checkLimit(
          byId.size() + 1,
          Coordination.MAX_IDS_PER_COORDINATOR,
          "transactional ids in one coordinator");
    } else if (owner > claim.getProducerId() || (replaces != 0 && replaces != owner)) {
      throw TransactionErrors.fenced(id);
    }
    HolderRow.Builder next =
        isOpen(row) ? decided(row, Fate.FATE_FENCED, context) : row.toBuilder();
    next.setCurrent(
            Transaction.newBuilder().setTransactionalId(id).setProducerId(claim.getProducerId()))
        .setTimeoutMs(claim.getTimeoutMs());
    if (kafka) {
      next.getKafkaBuilder().clearCurrent().setReplacedProducerId(replaces);
    } else {
      next.clearKafka();
    }
    put(next, context);
  }

  /** Opens the transaction if necessary. */
  public Enlistment enlist(Enlist enlist, ApplyContext context) {
    Transaction transaction = enlist.getTransaction();
    HolderRow row = current(transaction, context);
    // Before any other refusal, so that a participant can take one to mean that no marker is
    // coming.
    if (row.hasEnding()) {
      throw TransactionErrors.pending(transaction);
    }
    Enlistment.Builder enlistment = Enlistment.newBuilder();
    if (enlist.getMode() == EnlistMode.NATIVE) {
      checkCurrent(transaction, row);
    } else {
      checkKafkaEpoch(transaction, row);
      enlistment
          .setKafkaEpoch(transaction.getEpoch())
          .setTransactionNumber(row.getCurrent().getEpoch());
    }
    if (row.getParticipantsList().contains(enlist.getParticipant())) {
      return enlistment.setDeadlineMs(row.getDeadlineMs()).build();
    }
    if (enlist.getMode() == EnlistMode.KAFKA_VERIFY) {
      throw TransactionErrors.outOfOrder(row.getCurrent(), "has not added this partition");
    }
    Coordination.checkLimit(
        row.getParticipantsCount() + 1,
        Coordination.MAX_PARTITIONS_PER_TRANSACTION,
        "partitions in a transaction");
    long deadlineMs = isOpen(row) ? row.getDeadlineMs() : context.timeMs() + row.getTimeoutMs();
    put(
        row.toBuilder().addParticipants(enlist.getParticipant()).setDeadlineMs(deadlineMs),
        context);
    return enlistment.setDeadlineMs(deadlineMs).build();
  }

  public void end(EndTransactionRequest end, ApplyContext context) {
    Transaction transaction = end.getTransaction();
    HolderRow row = current(transaction, context);
    Marker last = row.getLast();
    boolean repeated =
        TransactionErrors.isOf(transaction, last)
            && last.getFate() != Fate.FATE_FENCED
            && end.getCommit() == (last.getFate() == Fate.FATE_COMMITTED);
    if (!repeated) {
      checkCurrent(transaction, row);
      put(
          decided(row, end.getCommit() ? Fate.FATE_COMMITTED : Fate.FATE_ABORTED, context),
          context);
    }
  }

  /** Returns the producer id and the epoch with which the producer goes on. */
  public Transaction endForKafka(KafkaEnd end, ApplyContext context) {
    HolderRow row = current(end.getTransaction(), context);
    if (namesLastDecision(end, row)) {
      Fate outcome = row.getLast().getFate();
      if (end.getCommit() != (outcome == Fate.FATE_COMMITTED)) {
        throw TransactionErrors.alreadyEnded(
            end.getTransaction().toBuilder().setEpoch(row.getLast().getEpoch()).build(),
            row.getLast());
      }
    } else {
      checkKafkaEpoch(end.getTransaction(), row);
      if (!isOpen(row) && (end.getCommit() || !end.getBumpsEpoch())) {
        throw TransactionErrors.outOfOrder(row.getCurrent(), "has not begun");
      }
      HolderRow.Builder next =
          decided(row, end.getCommit() ? Fate.FATE_COMMITTED : Fate.FATE_ABORTED, context);
      if (!end.getBumpsEpoch()) {
        next.getKafkaBuilder().setCurrent(row.getKafka().getCurrent());
      }
      row = put(next, context);
    }
    return asKafkaNamesIt(row);
  }

  private static boolean namesLastDecision(KafkaEnd end, HolderRow row) {
    Transaction sent = end.getTransaction();
    KafkaEpochs epochs = row.getKafka();
    Marker last = row.getLast();
    boolean sameProducer = sent.getProducerId() == row.getCurrent().getProducerId();
    // An older producer is not told a new epoch, so only its own decision can be repeated.
    boolean mayGoOn =
        end.getBumpsEpoch()
            ? sameProducer || sent.getProducerId() == epochs.getReplacedProducerId()
            : sameProducer && sent.getEpoch() == epochs.getCurrent() && !isOpen(row);
    return mayGoOn
        && row.hasKafka()
        && last.getProducerId() == sent.getProducerId()
        && epochs.getLast() == sent.getEpoch()
        && last.getFate() != Fate.FATE_FENCED;
  }

  private static void checkKafkaEpoch(Transaction transaction, HolderRow row) {
    if (transaction.getProducerId() > row.getCurrent().getProducerId()) {
      throw new ApiException(
          Reason.REASON_PRODUCER_EXPIRED,
          "Producer %s has not claimed the transactional id %s."
              .formatted(transaction.getProducerId(), UserText.quote(idOf(row))));
    } else if (!row.hasKafka() || transaction.getEpoch() != row.getKafka().getCurrent()) {
      throw TransactionErrors.fenced(idOf(row));
    }
    checkCurrent(transaction.toBuilder().setEpoch(row.getCurrent().getEpoch()).build(), row);
  }

  public void finish(Transaction transaction, ApplyContext context) {
    find(transaction.getTransactionalId())
        .filter(row -> TransactionErrors.isOf(transaction, row.getEnding().getMarker()))
        .ifPresent(row -> put(row.toBuilder().clearEnding(), context));
  }

  public boolean needsSweep(long timeMs) {
    return byId.values().stream().anyMatch(row -> hasTimedOut(row, timeMs) || isIdle(row, timeMs));
  }

  public void sweep(ApplyContext context) {
    for (HolderRow row : List.copyOf(byId.values())) {
      if (hasTimedOut(row, context.timeMs())) {
        put(decided(row, Fate.FATE_EXPIRED, context), context);
      } else if (isIdle(row, context.timeMs())) {
        byId.remove(idOf(row));
        context.rows().delete(Keys.of(TRANSACTIONAL_ID, idOf(row)));
      }
    }
  }

  /** The id's row, once a timed-out transaction in it is aborted. */
  private HolderRow current(Transaction transaction, ApplyContext context) {
    HolderRow row = byId.get(transaction.getTransactionalId());
    if (row == null) {
      throw new ApiException(
          Reason.REASON_PRODUCER_EXPIRED,
          "No producer owns the transactional id %s: it was never claimed, or was idle for %s days. Claim it with a new producer."
              .formatted(
                  UserText.quote(transaction.getTransactionalId()),
                  Coordination.IDLE_EXPIRY.toDays()));
    }
    return hasTimedOut(row, context.timeMs())
        ? put(decided(row, Fate.FATE_EXPIRED, context), context)
        : row;
  }

  private static void checkCurrent(Transaction transaction, HolderRow row) {
    Transaction current = row.getCurrent();
    if (transaction.getProducerId() < current.getProducerId()) {
      throw TransactionErrors.fenced(idOf(row));
    } else if (transaction.getProducerId() > current.getProducerId()) {
      throw TransactionErrors.outOfOrder(
          transaction, "is of a producer that has not claimed the id");
    } else if (transaction.getEpoch() < current.getEpoch()) {
      throw TransactionErrors.alreadyEnded(transaction, row.getLast());
    } else if (transaction.getEpoch() > current.getEpoch()) {
      throw TransactionErrors.outOfOrder(
          transaction, "cannot begin before " + current.getEpoch() + " has ended");
    } else if (transaction.getEpoch() == Integer.MAX_VALUE) {
      throw TransactionErrors.outOfOrder(
          transaction, "is one too many. Claim the id with a new producer");
    }
  }

  private static HolderRow.Builder decided(HolderRow row, Fate outcome, ApplyContext context) {
    Transaction current = row.getCurrent();
    Marker marker =
        Marker.newBuilder()
            .setProducerId(current.getProducerId())
            .setEpoch(current.getEpoch())
            .setFate(outcome)
            .setTransactionalId(
                context.level() >= CommandLevels.V3 ? current.getTransactionalId() : "")
            .build();
    HolderRow.Builder next = row.toBuilder().setLast(marker).clearParticipants().clearDeadlineMs();
    if (isOpen(row)) {
      next.setEnding(
          Ending.newBuilder().setMarker(marker).addAllParticipants(row.getParticipantsList()));
    }
    if (row.hasKafka()) {
      // Or the rest of an aborted transaction would go into the next, and be committed alone.
      int epoch = row.getKafka().getCurrent();
      next.getKafkaBuilder().setLast(epoch).setCurrent(epoch + 1);
    }
    return next.setCurrent(current.toBuilder().setEpoch(current.getEpoch() + 1));
  }

  private HolderRow put(HolderRow.Builder changed, ApplyContext context) {
    HolderRow row = changed.setUsedMs(context.timeMs()).build();
    byId.put(idOf(row), row);
    context.rows().put(Keys.of(TRANSACTIONAL_ID, idOf(row)), row);
    return row;
  }

  private static boolean isOpen(HolderRow row) {
    return row.getParticipantsCount() > 0;
  }

  private static boolean hasTimedOut(HolderRow row, long timeMs) {
    return isOpen(row) && timeMs > row.getDeadlineMs();
  }

  private static boolean isIdle(HolderRow row, long timeMs) {
    return !isOpen(row)
        && !row.hasEnding()
        && timeMs - row.getUsedMs() > Coordination.IDLE_EXPIRY.toMillis();
  }

  private static String idOf(HolderRow row) {
    return row.getCurrent().getTransactionalId();
  }
}
