package dev.lockstep.statemachine.replica;

import dev.lockstep.internal.state.Damage;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowView;
import dev.lockstep.statemachine.store.Slot;
import java.util.Optional;

/** The row by which a replica remembers, through restarts, that it must be mended. */
public final class DamageMark {
  private static final byte[] KEY = Keys.of('D');

  private DamageMark() {}

  public static Optional<Damage> of(Slot slot) {
    try (RowView rows = slot.view()) {
      return rows.find(KEY, Damage.parser());
    }
  }

  public static void set(Slot slot, Damage damage) {
    slot.write(new RowBatch().put(KEY, damage));
  }

  public static void clear(Slot slot) {
    slot.write(new RowBatch().delete(KEY));
  }
}
