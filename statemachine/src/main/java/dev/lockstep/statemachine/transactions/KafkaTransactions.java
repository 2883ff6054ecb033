package dev.lockstep.statemachine.transactions;

import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.KafkaEnd;
import dev.lockstep.internal.state.KafkaEpochs;
import dev.lockstep.internal.state.Marker;

/** Claims and decisions as Kafka's producers ask for them: by their own epoch. */
public record KafkaTransactions(HolderRows holders, TransactionTable table) {
  /**
   * Where Kafka would raise the epoch, this takes a new producer id, and so fences by the one rule.
   */
  public Transaction claim(ClaimTransactionalIdRequest claim, ApplyContext context) {
    String id = claim.getTransactionalId();
    long replaces = claim.getReplacesProducerId();
    // A repeat may be a delayed one, and must not fence the producer that the first gave rise to.
    if (replaces == 0
        || holders
            .find(id)
            .filter(row -> row.getKafka().getReplacedProducerId() == replaces)
            .isEmpty()) {
      table.claim(claim, /* kafka= */ true, context);
    }
    return asKafkaNamesIt(holders.find(id).orElseThrow());
  }

  private static Transaction asKafkaNamesIt(HolderRow row) {
    return row.getCurrent().toBuilder().setEpoch(row.getKafka().getCurrent()).build();
  }

  /** Returns the producer id and the epoch with which the producer goes on. */
  public Transaction end(KafkaEnd end, ApplyContext context) {
    HolderRow row = table.current(end.getTransaction(), context);
    if (namesLastDecision(end, row)) {
      Fate outcome = row.getLast().getFate();
      if (end.getCommit() != (outcome == Fate.FATE_COMMITTED)) {
        throw TransactionErrors.alreadyEnded(
            end.getTransaction().toBuilder().setEpoch(row.getLast().getEpoch()).build(),
            row.getLast());
      }
    } else {
      TransactionTable.checkKafkaEpoch(end.getTransaction(), row);
      if (!HolderRows.isOpen(row) && (end.getCommit() || !end.getBumpsEpoch())) {
        throw TransactionErrors.outOfOrder(row.getCurrent(), "has not begun");
      }
      HolderRow.Builder next =
          table.decided(row, end.getCommit() ? Fate.FATE_COMMITTED : Fate.FATE_ABORTED, context);
      if (!end.getBumpsEpoch()) {
        next.getKafkaBuilder().setCurrent(row.getKafka().getCurrent());
      }
      row = holders.put(next, context);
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
            : sameProducer && sent.getEpoch() == epochs.getCurrent() && !HolderRows.isOpen(row);
    return mayGoOn
        && row.hasKafka()
        && last.getProducerId() == sent.getProducerId()
        && epochs.getLast() == sent.getEpoch()
        && last.getFate() != Fate.FATE_FENCED;
  }
}
