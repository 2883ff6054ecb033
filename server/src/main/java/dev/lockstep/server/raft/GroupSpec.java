package dev.lockstep.server.raft;

import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.Slot;
import java.util.List;
import java.util.function.Function;

/**
 * What it takes to open a replica.
 *
 * @param name for messages
 * @param placement the first voters, by member id, in the order in which they should lead
 * @param state reads the replica's state from its rows
 */
public record GroupSpec(
    long group, String name, List<String> placement, Function<Slot, ReplicaState> state) {}
