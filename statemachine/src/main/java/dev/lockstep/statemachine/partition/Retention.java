package dev.lockstep.statemachine.partition;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Range;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.store.RowCursor;
import java.util.Iterator;

/** Which batches exceed retention. Age counts from the append, never a record's timestamp. */
public final class Retention {
  private Retention() {}

  /** Whether the oldest batch may have expired. */
  public static boolean isPastTime(LogHead head, long timeMs) {
    return head.getPolicy().hasRetentionMs()
        && head.getSums().getBatches() > 0
        && !head.getRestorePending()
        && (!head.hasRestoredMs()
            || head.getRestoredMs() < timeMs - head.getPolicy().getRetentionMs())
        && head.getOldestAppendMs() < timeMs - head.getPolicy().getRetentionMs();
  }

  /** It may stay so: a batch goes only if the rest still come to {@code retention.bytes}. */
  public static boolean isPastSize(LogHead head) {
    return head.getPolicy().hasRetentionBytes()
        && head.getSums().getBytes() > head.getPolicy().getRetentionBytes();
  }

  static long firstKept(LogView view, long timeMs) {
    LogHead head = view.head();
    long first = isPastSize(head) ? firstWithinSize(view) : head.getStartOffset();
    if (isPastTime(head, timeMs)) {
      long keptFromMs = timeMs - head.getPolicy().getRetentionMs();
      first = Math.max(first, view.firstOffsetWhere(row -> row.getAppendTimeMs() >= keptFromMs));
    }
    // A transaction must not lose records before it is decided.
    return Math.min(first, view.stableOffset());
  }

  private static long firstWithinSize(LogView view) {
    long excess = view.head().getSums().getBytes() - view.head().getPolicy().getRetentionBytes();
    long first = view.head().getStartOffset();
    for (Iterator<Range> ranges = view.rangesFrom(first).iterator(); ranges.hasNext(); ) {
      Range range = ranges.next();
      if (range.getSums().getBytes() > excess) {
        break;
      }
      excess -= range.getSums().getBytes();
      first = range.getLastOffset() + 1;
    }
    try (RowCursor batches = view.batchesFrom(first)) {
      for (; batches.hasRow(); batches.next()) {
        BatchRow row = batches.value(BatchRow.parser());
        excess -= BatchRows.payloadBytes(row);
        if (excess < 0) {
          break;
        }
        first = row.getLastOffset() + 1;
      }
    }
    return first;
  }
}
