package dev.lockstep.client.errors;

/** What became of a record whose write failed, over all the attempts made. */
public enum Outcome {
  /** The record is not in the log and never will be. Sending it again makes no duplicate. */
  NOT_WRITTEN,
  /** The record may be in the log, or may yet get there. Sending it again may store it twice. */
  UNKNOWN
}
