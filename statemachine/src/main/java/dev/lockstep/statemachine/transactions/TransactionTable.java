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
import dev.lockstep.internal.state.Marker;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;

/**
 * A coordinator's transactional ids. Each decision raises the epoch and leaves an {@link Ending},
 * and no transaction opens until that is finished. Refusals are thrown as {@link ApiException}.
 */
public final class TransactionTable {
  private static final int MAX_PARTITIONS_BELOW_V3 = 1024;

  private final HolderRows holders;

  public TransactionTable(HolderRows holders) {
    this.holders = holders;
  }

  public void claim(ClaimTransactionalIdRequest claim, ApplyContext context) {
    claim(claim, /* kafka= */ false, context);
  }

  void claim(ClaimTransactionalIdRequest claim, boolean kafka, ApplyContext context) {
    long replaces = claim.getReplacesProducerId();
    String id = claim.getTransactionalId();
    HolderRow row = holders.find(id).orElse(HolderRow.getDefaultInstance());
    long owner = row.getCurrent().getProducerId();
    if (owner == claim.getProducerId()) {
      return;
    }
    if (owner == 0) {
      Coordination.checkLimit(
          holders.size() + 1,
          Coordination.MAX_IDS_PER_COORDINATOR,
          "transactional ids in one coordinator");
    } else if (owner > claim.getProducerId() || (replaces != 0 && replaces != owner)) {
      throw TransactionErrors.fenced(id);
    }
    HolderRow.Builder next =
        HolderRows.isOpen(row) ? decided(row, Fate.FATE_FENCED, context) : row.toBuilder();
    next.setCurrent(
            Transaction.newBuilder().setTransactionalId(id).setProducerId(claim.getProducerId()))
        .setTimeoutMs(claim.getTimeoutMs());
    if (kafka) {
      next.getKafkaBuilder().clearCurrent().setReplacedProducerId(replaces);
    } else {
      next.clearKafka();
    }
    holders.put(next, context);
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
    if (holders.hasParticipant(row, enlist.getParticipant())) {
      return enlistment.setDeadlineMs(row.getDeadlineMs()).build();
    }
    if (enlist.getMode() == EnlistMode.KAFKA_VERIFY) {
      throw TransactionErrors.outOfOrder(row.getCurrent(), "has not added this partition");
    }
    Coordination.checkLimit(
        holders.participantCount(row) + 1,
        context.level() < CommandLevels.V3
            ? MAX_PARTITIONS_BELOW_V3
            : Coordination.MAX_PARTITIONS_PER_TRANSACTION,
        "partitions in a transaction");
    long deadlineMs =
        HolderRows.isOpen(row) ? row.getDeadlineMs() : context.timeMs() + row.getTimeoutMs();
    holders.addParticipant(
        row.toBuilder().setDeadlineMs(deadlineMs), enlist.getParticipant(), context);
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
      holders.put(
          decided(row, end.getCommit() ? Fate.FATE_COMMITTED : Fate.FATE_ABORTED, context),
          context);
    }
  }

  static void checkKafkaEpoch(Transaction transaction, HolderRow row) {
    if (transaction.getProducerId() > row.getCurrent().getProducerId()) {
      throw new ApiException(
          Reason.REASON_PRODUCER_EXPIRED,
          "Producer %s has not claimed the transactional id %s."
              .formatted(transaction.getProducerId(), UserText.quote(HolderRows.idOf(row))));
    } else if (!row.hasKafka() || transaction.getEpoch() != row.getKafka().getCurrent()) {
      throw TransactionErrors.fenced(HolderRows.idOf(row));
    }
    checkCurrent(transaction.toBuilder().setEpoch(row.getCurrent().getEpoch()).build(), row);
  }

  public void finish(Transaction transaction, ApplyContext context) {
    holders
        .find(transaction.getTransactionalId())
        .filter(row -> TransactionErrors.isOf(transaction, row.getEnding().getMarker()))
        .ifPresent(row -> holders.put(row.toBuilder().clearEnding(), context));
  }

  public boolean needsSweep(long timeMs) {
    return holders.all().stream().anyMatch(row -> hasTimedOut(row, timeMs) || isIdle(row, timeMs));
  }

  public void sweep(ApplyContext context) {
    for (HolderRow row : holders.all()) {
      if (hasTimedOut(row, context.timeMs())) {
        holders.put(decided(row, Fate.FATE_EXPIRED, context), context);
      } else if (isIdle(row, context.timeMs())) {
        holders.remove(row, context);
      }
    }
  }

  /** The id's row, once a timed-out transaction in it is aborted. */
  HolderRow current(Transaction transaction, ApplyContext context) {
    HolderRow row = holders.find(transaction.getTransactionalId()).orElse(null);
    if (row == null) {
      throw new ApiException(
          Reason.REASON_PRODUCER_EXPIRED,
          "No producer owns the transactional id %s: it was never claimed, or was idle for %s days. Claim it with a new producer."
              .formatted(
                  UserText.quote(transaction.getTransactionalId()),
                  Coordination.IDLE_EXPIRY.toDays()));
    }
    return hasTimedOut(row, context.timeMs())
        ? holders.put(decided(row, Fate.FATE_EXPIRED, context), context)
        : row;
  }

  private static void checkCurrent(Transaction transaction, HolderRow row) {
    Transaction current = row.getCurrent();
    if (transaction.getProducerId() < current.getProducerId()) {
      throw TransactionErrors.fenced(HolderRows.idOf(row));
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

  HolderRow.Builder decided(HolderRow row, Fate outcome, ApplyContext context) {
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
    if (HolderRows.isOpen(row)) {
      next.setEnding(
          Ending.newBuilder()
              .setMarker(marker)
              .addAllParticipants(holders.whole(row).getParticipantsList()));
    }
    if (row.hasKafka()) {
      // Or the rest of an aborted transaction would go into the next, and be committed alone.
      int epoch = row.getKafka().getCurrent();
      next.getKafkaBuilder().setLast(epoch).setCurrent(epoch + 1);
    }
    return next.setCurrent(current.toBuilder().setEpoch(current.getEpoch() + 1));
  }

  private static boolean hasTimedOut(HolderRow row, long timeMs) {
    return HolderRows.isOpen(row) && timeMs > row.getDeadlineMs();
  }

  private static boolean isIdle(HolderRow row, long timeMs) {
    return !HolderRows.isOpen(row)
        && !row.hasEnding()
        && timeMs - row.getUsedMs() > Coordination.IDLE_EXPIRY.toMillis();
  }
}
