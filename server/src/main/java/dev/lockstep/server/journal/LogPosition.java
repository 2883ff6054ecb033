package dev.lockstep.server.journal;

import dev.lockstep.internal.state.Progress;
import dev.lockstep.statemachine.replica.ReplicaState;

/** The term and index of a Raft entry, which together name it and everything before it. */
public record LogPosition(long term, long index) {
  public static final LogPosition ORIGIN = of(ReplicaState.ORIGIN);

  public static LogPosition of(Progress progress) {
    return new LogPosition(progress.getTerm(), progress.getIndex());
  }
}
