package dev.lockstep.statemachine.transactions;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;

/** The errors for operations on a transaction that has ended, is fenced or must wait. */
final class TransactionErrors {
  private TransactionErrors() {}

  static boolean isOf(Transaction transaction, Marker marker) {
    return marker.getProducerId() == transaction.getProducerId()
        && marker.getEpoch() == transaction.getEpoch()
        && !namesOtherId(marker, transaction.getTransactionalId());
  }

  static boolean namesOtherId(Marker marker, String id) {
    return !marker.getTransactionalId().isEmpty() && !marker.getTransactionalId().equals(id);
  }

  /** The marker is the last one known, of this transaction or of a later one. */
  static ApiException alreadyEnded(Transaction transaction, Marker last) {
    if (last.getProducerId() == transaction.getProducerId()
        && namesOtherId(last, transaction.getTransactionalId())) {
      return sharedProducer(transaction);
    }
    return switch (isOf(transaction, last) ? last.getFate() : Fate.FATE_UNSPECIFIED) {
      case FATE_FENCED -> fenced(transaction.getTransactionalId());
      case FATE_EXPIRED ->
          new ApiException(
              Reason.REASON_TRANSACTION_EXPIRED,
              name(transaction) + " was open for longer than its timeout, and is aborted.");
      case FATE_COMMITTED -> outOfOrder(transaction, "is committed already");
      case FATE_ABORTED -> outOfOrder(transaction, "is aborted already");
      case FATE_UNSPECIFIED, UNRECOGNIZED -> outOfOrder(transaction, "has ended already");
    };
  }

  static ApiException outOfOrder(Transaction transaction, String why) {
    return new ApiException(
        Reason.REASON_TRANSACTION_OUT_OF_ORDER, name(transaction) + " " + why + ".");
  }

  /** It does not name the other id, which the caller may have no right to see. */
  static ApiException sharedProducer(Transaction transaction) {
    return new ApiException(
        Reason.REASON_INVALID_REQUEST,
        "Producer %s has been used under another transactional id than %s. Register a producer for each."
            .formatted(
                transaction.getProducerId(), UserText.quote(transaction.getTransactionalId())));
  }

  static ApiException fenced(String id) {
    return new ApiException(
        Reason.REASON_PRODUCER_FENCED,
        "A later producer has taken over the transactional id %s. This one must stop."
            .formatted(UserText.quote(id)));
  }

  static ApiException pending(Transaction transaction) {
    return new ApiException(
        Reason.REASON_TRANSACTION_PENDING,
        name(transaction) + " must wait for an earlier one to reach all its partitions. Retry.");
  }

  private static String name(Transaction transaction) {
    return "Transaction %s of %s"
        .formatted(transaction.getEpoch(), UserText.quote(transaction.getTransactionalId()));
  }
}
