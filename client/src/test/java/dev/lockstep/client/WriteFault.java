package dev.lockstep.client;

/** What a {@link ScriptedNode} does with one attempt at a write. */
enum WriteFault {
  NONE,
  /** Refuses it for now. */
  OVERLOAD,
  /** Refuses it for good. */
  REJECT,
  /** Stores it, and says that the outcome is unknown. */
  STORE_AND_REPORT_UNKNOWN,
  /** Drops it, and says that the outcome is unknown. */
  DROP_AND_REPORT_UNKNOWN,
  /** Says that the outcome is unknown, and keeps it for {@link ScriptedCluster#landLateWrites}. */
  LAND_LATE,
  /** Stores it, and breaks the stream without an answer. */
  STORE_AND_HANG_UP,
  /** Neither stores nor answers it until {@link ScriptedCluster#landLateWrites}. */
  HOLD
}
