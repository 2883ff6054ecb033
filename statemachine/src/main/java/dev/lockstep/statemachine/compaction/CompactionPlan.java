package dev.lockstep.statemachine.compaction;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Range;
import dev.lockstep.internal.state.Round;
import dev.lockstep.statemachine.batches.LogView;
import java.util.Optional;
import java.util.OptionalLong;

/** Plans a round's steps from the local key index, which must have reached the round's limit. */
public final class CompactionPlan {
  /** What a step rewrites, and so about how long an append may wait behind it. */
  private static final int STEP_BYTES = 512 << 10;

  /** Visiting a batch, or a window of the index, costs about as much as rewriting this. */
  private static final int VISIT_BYTES = 2 << 10;

  private CompactionPlan() {}

  /** Where the next step should end. */
  public static long nextStop(LogView view, Round round) {
    long next = position(view.head(), round);
    for (long bytes = 0; bytes < STEP_BYTES && next < round.getLimit(); bytes += VISIT_BYTES) {
      Optional<ObsoleteRecords.Window> found = ObsoleteRecords.windowFrom(view.rows(), round, next);
      if (found.isEmpty()) {
        return round.getLimit();
      }
      for (long offset : found.get().between(next, round.getLimit()).toArray()) {
        if (offset >= next) {
          Optional<BatchRow> batch = view.batchFrom(offset);
          next = batch.map(row -> row.getLastOffset() + 1).orElse(round.getLimit());
          bytes += VISIT_BYTES + batch.map(row -> row.getHeader().getUncompressedBytes()).orElse(0);
          if (bytes >= STEP_BYTES) {
            return Math.min(next, round.getLimit());
          }
        }
      }
      next = Math.max(next, found.get().end());
    }
    return Math.min(next, round.getLimit());
  }

  /**
   * The first range from the offset on that the round depends on: one with records that it removes,
   * or with the newer records that supersede those.
   */
  public static Optional<Range> nextRangeInvolved(LogView view, Round round, long offset) {
    long cleaned = view.head().getCleaning().getCleanedOffset();
    long next = offset;
    while (next < cleaned) {
      Optional<ObsoleteRecords.Window> window =
          ObsoleteRecords.windowFrom(view.rows(), round, next);
      OptionalLong obsolete =
          window.isPresent()
              ? window.get().between(next, cleaned).findFirst()
              : OptionalLong.empty();
      if (obsolete.isPresent()) {
        next = obsolete.getAsLong();
        break;
      }
      next = Math.min(cleaned, window.map(ObsoleteRecords.Window::end).orElse(cleaned));
    }
    return next < round.getLimit()
        ? view.rangeFrom(next).filter(range -> range.getFirstOffset() < round.getLimit())
        : Optional.empty();
  }

  /** Retention may have overtaken the round. */
  static long position(LogHead head, Round round) {
    return Math.max(round.getNextOffset(), head.getStartOffset());
  }
}
