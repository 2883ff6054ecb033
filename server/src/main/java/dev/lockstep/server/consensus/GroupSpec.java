package dev.lockstep.server.consensus;

import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.Keyspace;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * What it takes to open a replica.
 *
 * @param name for messages
 * @param members who the metadata says are in the group, by member id, in the order in which they
 *     should lead. They are the first voters of a replica whose log names none.
 * @param newcomer whether this node joins a group that has begun without it. It may have been in it
 *     before and have forgotten its votes, so it takes no part until it has fetched a current
 *     state.
 * @param state reads the replica's state from its rows
 */
public record GroupSpec(
    long group,
    String name,
    Supplier<List<String>> members,
    boolean newcomer,
    Function<Keyspace, ReplicaState> state) {
  public List<String> placement() {
    return members.get();
  }
}
