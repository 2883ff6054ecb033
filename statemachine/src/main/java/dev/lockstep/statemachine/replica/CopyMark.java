package dev.lockstep.statemachine.replica;

import dev.lockstep.internal.state.Unconfirmed;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowView;
import java.util.Set;

/**
 * The row by which a replica remembers who had no say when its state was copied. Against those
 * members it only repeats its source, until one of them has been seen to agree.
 */
public final class CopyMark {
  private static final byte[] KEY = Keys.of('C');

  private CopyMark() {}

  public static Set<String> unconfirmedBy(Keyspace keyspace) {
    try (RowView rows = keyspace.view()) {
      return rows.find(KEY, Unconfirmed.parser())
          .map(row -> Set.copyOf(row.getMembersList()))
          .orElse(Set.of());
    }
  }

  public static void set(Keyspace keyspace, Set<String> members) {
    keyspace.write(
        members.isEmpty()
            ? new RowBatch().delete(KEY)
            : new RowBatch().put(KEY, Unconfirmed.newBuilder().addAllMembers(members).build()));
  }
}
