package dev.lockstep.client.consumer;

/** What a consumer sees of transactions. */
public enum Isolation {
  /** Nothing of aborted ones. A partition seems to end where its oldest open one begins. */
  COMMITTED,
  /** Every record that is stored, whether its transaction is open, committed or aborted. */
  UNCOMMITTED;

  dev.lockstep.api.v1.Isolation toWire() {
    return dev.lockstep.api.v1.Isolation.valueOf("ISOLATION_" + name());
  }
}
