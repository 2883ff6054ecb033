package dev.lockstep.statemachine.replica;

import dev.lockstep.internal.state.Damage;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import java.util.Optional;

/** Records, across restarts, that a replica must be repaired. */
public final class DamageMark {
  private static final byte[] KEY = Keys.of('D');

  private DamageMark() {}

  public static Optional<Damage> of(Keyspace keyspace) {
    return keyspace.find(KEY, Damage.parser());
  }

  public static void set(Keyspace keyspace, Damage damage) {
    keyspace.write(new RowBatch().put(KEY, damage));
  }

  public static void clear(Keyspace keyspace) {
    keyspace.write(new RowBatch().delete(KEY));
  }
}
