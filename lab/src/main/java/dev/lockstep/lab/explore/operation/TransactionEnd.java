package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.workload.Scene;

/** One transaction over two partitions. */
record TransactionEnd(Ledger ledger, boolean commit) implements Procedure {
  @Override
  public void prepare(Scene scene) {
    ledger.open(scene);
  }

  @Override
  public void perform(Scene scene) {
    if (!ledger.transfer(scene, commit).isEmpty()) {
      // From the acknowledgement on, the last stable offsets must include it.
      Ledger.recordStatement(
          scene,
          "A reader just after the commit",
          scene.call("the commit to be read", node -> Ledger.read(node, Ledger.TOPIC)));
    }
  }

  @Override
  public void audit(Scene scene) {
    Ledger.audit(scene);
  }
}
