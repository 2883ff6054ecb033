package dev.lockstep.lab.history;

/** Anything but a write that a checker may need. Times are milliseconds since the run began. */
public interface HistoryEvent {
  /** A time throughout which the node was a member of every Raft group, and could send nothing. */
  record Outage(String node, long from, long to) implements HistoryEvent {}

  /** A time in which the clocks of a majority may have been wrong. */
  record WrongClocks(long from, long to) implements HistoryEvent {}

  /** A wait for something that a cluster without faults must do. */
  record Wait(String what, long from, long to, boolean succeeded) implements HistoryEvent {
    public long millis() {
      return to - from;
    }
  }

  /** What the cluster itself has reported of a replica. */
  record Damage(String report) implements HistoryEvent {}

  /** A node or a client ended by itself. */
  record Crash(String report) implements HistoryEvent {}
}
