package dev.lockstep.statemachine.compaction;

import static com.google.common.math.LongMath.saturatedAdd;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Cleaning;
import dev.lockstep.internal.state.CleaningOrBuilder;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.statemachine.batches.LogView;
import java.util.Optional;

/** When a round is due, and how far it may go. Times are append times, never a record's own. */
public final class CompactionSchedule {
  /** Less dirty data than this never triggers a round by size, however small the log. */
  static final int MIN_DIRTY_BYTES = 1 << 20;

  private CompactionSchedule() {}

  /** Whether a request is pending: no completed or running round satisfies it. */
  public static boolean isRequested(CleaningOrBuilder cleaning) {
    long answered =
        isRunning(cleaning)
            ? cleaning.getRound().getSnapshot().getIndex()
            : cleaning.getCompletedIndex();
    return cleaning.getRequestedIndex() > answered;
  }

  public static boolean isRunning(CleaningOrBuilder cleaning) {
    return cleaning.getRound().getAcknowledgementsCount() > 0;
  }

  public static long dirtyBytes(LogHead head) {
    long appended = head.getAppendedBytes() - head.getCleaning().getCleanedPosition();
    return Math.min(appended, head.getSums().getBytes());
  }

  /** When a round is due unless the log changes, maybe past; {@link Long#MAX_VALUE} if never. */
  public static long dueAtMs(LogView view) {
    LogHead head = view.head();
    Policy policy = head.getPolicy();
    Cleaning cleaning = head.getCleaning();
    long due = Long.MAX_VALUE;
    if (cleaning.getPassesCount() > 0) {
      due = saturatedAdd(cleaning.getPasses(0).getTimeMs(), policy.getDeleteRetentionMs());
    }
    Optional<BatchRow> oldest =
        view.batchFrom(Math.max(cleaning.getCleanedOffset(), head.getStartOffset()));
    if (oldest.isEmpty() || oldest.get().getBaseOffset() >= view.stableOffset()) {
      return due;
    }
    due = Math.min(due, saturatedAdd(oldest.get().getAppendTimeMs(), policy.getMaxLagMs()));

    // As much new data as old: then a round rewrites at most twice what was appended.
    long enough = Math.max(MIN_DIRTY_BYTES, head.getSums().getBytes() - dirtyBytes(head));
    if (dirtyBytes(head) < enough) {
      return due;
    }
    long position = oldest.get().getPosition() + enough;
    long reached = view.firstOffsetWhere(row -> row.getPosition() >= position);
    long reachedMs = view.batchFrom(reached - 1).map(BatchRow::getAppendTimeMs).orElse(0L);
    return Math.min(due, saturatedAdd(reachedMs, policy.getMinLagMs()));
  }

  /** The first offset of the first batch that is too young to be compacted, or not stable. */
  static long limit(LogView view, long timeMs) {
    LogHead head = view.head();
    long youngAfterMs = timeMs - head.getPolicy().getMinLagMs();
    long limit =
        view.batchFrom(view.firstOffsetWhere(row -> row.getAppendTimeMs() > youngAfterMs))
            .map(BatchRow::getBaseOffset)
            .orElse(head.getEndOffset());
    return Math.max(Math.min(limit, view.stableOffset()), head.getCleaning().getCleanedOffset());
  }

  /** Cleaning passed this offset at least {@code delete.retention.ms} ago. */
  public static long purgeBefore(LogHead head, long timeMs) {
    long passedByMs = timeMs - head.getPolicy().getDeleteRetentionMs();
    return head.getCleaning().getPassesList().stream()
        .filter(pass -> pass.getTimeMs() <= passedByMs)
        .mapToLong(Cleaning.Pass::getOffset)
        .max()
        .orElse(0);
  }
}
