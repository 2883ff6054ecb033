package dev.lockstep.statemachine.simulation;

/** What the runs must have come upon between them, or their passing would say little. */
enum Sight {
  ROUND_ENDED,
  ROUND_ABANDONED,
  STEP_REFUSED,
  TOMBSTONE_PURGED,
  BATCH_SPLIT,
  RANGE_CLOSED,
  EXPIRED,
  CRASH_LOST_ENTRIES,
  BATCH_COPIED_OUT,
  TRANSFER_KEPT_RANGES,
  TRANSFER_INTERRUPTED,
  INSTALL_CRASHED,
  REPAIRED,
  READER_PROVED_RIGHT,
  READER_MET_REPLICA_BEHIND,
  READER_TOLD_TO_RESYNC
}
