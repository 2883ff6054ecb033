package dev.lockstep.statemachine.simulation;

/** The situations that the runs must cover between them, or their passing would say little. */
enum CoveragePoint {
  ROUND_ENDED,
  ROUND_ABANDONED,
  STEP_REFUSED,
  TOMBSTONE_PURGED,
  BATCH_SPLIT,
  RANGE_CLOSED,
  EXPIRED,
  CRASH_LOST_ENTRIES,
  BATCH_COPIED_OUT,
  INDEX_STEP_INTERRUPTED,
  TRANSFER_KEPT_RANGES,
  TRANSFER_INTERRUPTED,
  INSTALL_CRASHED,
  REPAIRED,
  READER_VERIFIED,
  READER_MET_REPLICA_BEHIND,
  READER_HAD_TO_RESYNC
}
