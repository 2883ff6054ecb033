package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.workload.RunContext;

/** One transaction over two partitions. */
record TransactionEnd(TransferClient transfers, boolean commit) implements Procedure {
  @Override
  public void prepare(RunContext context) {
    transfers.open(context);
  }

  @Override
  public void perform(RunContext context) {
    if (!transfers.transfer(context, commit).isEmpty()) {
      TransferClient.readAfterCommit(context);
    }
  }

  @Override
  public void audit(RunContext context) {
    TransferClient.audit(context);
  }
}
