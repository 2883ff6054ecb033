package dev.lockstep.client;

/** What a {@link ScriptedNode} does with one attempt at a write. */
enum Fault {
  NONE,
  /** Refuses it for now. */
  OVERLOAD,
  /** Refuses it for good. */
  REJECT,
  /** Stores it, and says that the outcome is unknown. */
  STORE_BUT_DOUBT,
  /** Drops it, and says that the outcome is unknown. */
  DROP_AND_DOUBT,
  /** Says that the outcome is unknown, and keeps it for {@link ScriptedCluster#landLateWrites}. */
  LAND_LATE,
  /** Stores it, and breaks the stream without an answer. */
  STORE_AND_HANG_UP,
  /** Neither stores nor answers it until {@link ScriptedCluster#landLateWrites}. */
  HOLD
}
