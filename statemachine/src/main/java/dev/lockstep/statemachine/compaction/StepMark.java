package dev.lockstep.statemachine.compaction;

import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowView;
import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * The row that says that an {@link IndexStep} has written some of its rows and not all.
 *
 * @param end no row is about a batch from this offset on
 * @param attempt tells a step from every other of this process, even one on a dropped index
 */
record StepMark(long end, long attempt) {
  private static final char KIND = 'J';

  static Optional<StepMark> find(RowView rows) {
    return Optional.ofNullable(rows.get(Keys.of(KIND)))
        .map(ByteBuffer::wrap)
        .map(value -> new StepMark(value.getLong(0), value.getLong(Long.BYTES)));
  }

  static StepMark after(Optional<StepMark> inherited, long end, long attempt) {
    return new StepMark(Math.max(inherited.map(StepMark::end).orElse(0L), end), attempt);
  }

  static void clear(RowBatch rows) {
    rows.delete(Keys.of(KIND));
  }

  void addTo(RowBatch rows) {
    ByteBuffer value = ByteBuffer.allocate(2 * Long.BYTES).putLong(end).putLong(attempt);
    rows.put(Keys.of(KIND), value.array());
  }
}
