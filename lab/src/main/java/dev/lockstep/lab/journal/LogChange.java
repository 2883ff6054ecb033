package dev.lockstep.lab.journal;

/** One change that a journal makes to one group's Raft state. */
public sealed interface LogChange {
  long group();

  /** Places an entry, and leaves later ones alone. */
  record Put(long group, LogEntry entry) implements LogChange {}

  /** Cancels the entries from the index on. */
  record Truncate(long group, long fromIndex) implements LogChange {}

  /** The last entry that was purged, and the vote. */
  record State(long group, Position base, long term, String votedFor) implements LogChange {}

  /** Forgets the group. */
  record Drop(long group) implements LogChange {}
}
