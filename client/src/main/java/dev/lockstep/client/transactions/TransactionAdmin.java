package dev.lockstep.client.transactions;

import dev.lockstep.client.errors.LockstepException;
import java.util.List;
import java.util.Optional;

/**
 * Finds the transactions that block readers, and ends them. Get one from {@code
 * Admin.transactions()}.
 */
public interface TransactionAdmin {
  /** Those that are open or ending, ordered by id. */
  List<TransactionOverview> list();

  /** Empty if no producer has the id. */
  Optional<TransactionStatus> describe(String transactionalId);

  /**
   * Aborts the transaction that was listed or described, and never a later one of its id. Returns
   * once every partition shows it. Its producer's writes and commit fail, and after {@code abort()}
   * that producer can begin the next.
   *
   * @throws LockstepException with {@code TRANSACTION_OUT_OF_ORDER} if the transaction is committed
   *     or has not begun, and with {@code PRODUCER_FENCED} if another producer has claimed the id
   */
  void abort(TransactionOverview transaction);
}
