package dev.lockstep.server.storage.journal;

import dev.lockstep.internal.state.Abstention;
import dev.lockstep.internal.state.Progress;
import dev.lockstep.statemachine.replica.ReplicaState;

/** The term and index of a Raft entry, which together name it and everything before it. */
public record LogPosition(long term, long index) implements Comparable<LogPosition> {
  public static final LogPosition ORIGIN = of(ReplicaState.ORIGIN);

  public static LogPosition of(Progress progress) {
    return new LogPosition(progress.getTerm(), progress.getIndex());
  }

  /** Raft's order of logs by their last entries. */
  @Override
  public int compareTo(LogPosition other) {
    return term != other.term ? Long.compare(term, other.term) : Long.compare(index, other.index);
  }

  Abstention.Floor asFloor() {
    return Abstention.Floor.newBuilder().setTerm(term).setIndex(index).build();
  }
}
