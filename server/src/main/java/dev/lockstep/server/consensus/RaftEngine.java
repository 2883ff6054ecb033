package dev.lockstep.server.consensus;

import dev.lockstep.statemachine.replica.ReplicaState;
import java.io.Closeable;
import java.io.IOException;
import java.util.Map;
import java.util.function.Consumer;

/** Runs Raft for the replicas of one node, on its journal and its peer transport. */
public interface RaftEngine extends Closeable {
  /** Starts a replica from its state, which must be durable, in the place of any closed one. */
  void open(GroupSpec spec, ReplicaState state) throws IOException;

  /** Closes the Raft group's replica, and forgets it. */
  void remove(long group);

  /** A live view, by Raft group. It includes closed replicas until they are replaced or removed. */
  Map<Long, Replica> replicas();

  LeaderTable leaders();

  ReplicaHealth health();

  /** See {@link Replicas#whenBehind}. */
  void whenBehind(Consumer<Replica> listener);
}
