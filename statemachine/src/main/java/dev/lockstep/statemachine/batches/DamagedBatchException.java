package dev.lockstep.statemachine.batches;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Range;
import dev.lockstep.statemachine.store.DamagedStateException;

/** The stored bytes of some offsets are not those that were appended. */
public final class DamagedBatchException extends DamagedStateException {
  private static final long serialVersionUID = 1L;

  private final long firstOffset;
  private final long lastOffset;

  public DamagedBatchException(long firstOffset, long lastOffset, String problem) {
    super("The records at offsets %s to %s %s.".formatted(firstOffset, lastOffset, problem));
    this.firstOffset = firstOffset;
    this.lastOffset = lastOffset;
  }

  public DamagedBatchException(BatchRow row, String problem) {
    this(row.getBaseOffset(), row.getLastOffset(), problem);
  }

  public DamagedBatchException(Range range, String problem) {
    this(range.getFirstOffset(), range.getLastOffset(), problem);
  }

  public long firstOffset() {
    return firstOffset;
  }

  public long lastOffset() {
    return lastOffset;
  }
}
