package dev.lockstep.statemachine.replica;

import dev.lockstep.internal.state.Unconfirmed;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import java.util.Set;

/**
 * Records which members were not consulted when a replica's state was copied from a minority.
 * Against those, its digest is no independent vote until one of them is seen to agree.
 */
public final class CopyMark {
  private static final byte[] KEY = Keys.of('C');

  private CopyMark() {}

  public static Set<String> unconfirmedBy(Keyspace keyspace) {
    return keyspace
        .find(KEY, Unconfirmed.parser())
        .map(row -> Set.copyOf(row.getMembersList()))
        .orElse(Set.of());
  }

  public static void set(Keyspace keyspace, Set<String> members) {
    keyspace.write(
        members.isEmpty()
            ? new RowBatch().delete(KEY)
            : new RowBatch().put(KEY, Unconfirmed.newBuilder().addAllMembers(members).build()));
  }
}
