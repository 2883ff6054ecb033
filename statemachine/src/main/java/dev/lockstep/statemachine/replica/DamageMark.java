package dev.lockstep.statemachine.replica;

import dev.lockstep.internal.state.Damage;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowView;
import java.util.Optional;

/** The row by which a replica remembers, through restarts, that it must be repaired. */
public final class DamageMark {
  private static final byte[] KEY = Keys.of('D');

  private DamageMark() {}

  public static Optional<Damage> of(Keyspace keyspace) {
    try (RowView rows = keyspace.view()) {
      return rows.find(KEY, Damage.parser());
    }
  }

  public static void set(Keyspace keyspace, Damage damage) {
    keyspace.write(new RowBatch().put(KEY, damage));
  }

  public static void clear(Keyspace keyspace) {
    keyspace.write(new RowBatch().delete(KEY));
  }
}
