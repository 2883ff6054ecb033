package dev.lockstep.statemachine.compaction;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Round;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.batches.LogWriter;
import dev.lockstep.statemachine.batches.RecordScanner;
import dev.lockstep.statemachine.store.RowBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * Removes a round's obsolete records from one span of offsets. Rounds go from low offsets to high,
 * so a record never goes before those that it supersedes.
 */
final class CompactionStep {
  private final Round round;
  private final long before;
  private final long startOffset;
  private final List<ObsoleteRecords.Window> passed = new ArrayList<>();
  private final List<LogWriter.Rewrite> rewrites = new ArrayList<>();
  private long purgedEnd;
  private long droppedCount;

  /** The view's index must have reached the round's limit. */
  CompactionStep(LogView view, Round round, long before) {
    this.round = round;
    this.before = before;
    startOffset = view.head().getStartOffset();
    long[] obsolete = collect(view);
    for (int next = 0; next < obsolete.length; ) {
      Optional<BatchRow> batch = view.batchFrom(obsolete[next]);
      if (batch.isEmpty()) {
        break;
      }
      rewrite(view, batch.get(), obsolete, next);
      while (next < obsolete.length && obsolete[next] <= batch.get().getLastOffset()) {
        next++;
      }
    }
  }

  /**
   * Whether this is the step that a later view would give. Only a step or a trim changes the
   * round's records, but a batch may also have been copied out of the journal.
   */
  boolean holdsFor(LogView later, Round laterRound, long laterBefore) {
    return round.equals(laterRound)
        && before == laterBefore
        && startOffset == later.head().getStartOffset()
        && rewrites.stream().map(LogWriter.Rewrite::before).allMatch(row -> isStored(later, row));
  }

  private static boolean isStored(LogView view, BatchRow row) {
    byte[] key = BatchRows.keyAt(row.getLastOffset());
    return view.rows().find(key, BatchRow.parser()).filter(row::equals).isPresent();
  }

  /** Deletes the index's rows for the windows that the round has now passed. */
  void forgetPassed(RowBatch rows) {
    passed.forEach(window -> ObsoleteRecords.forget(window, rows));
  }

  List<LogWriter.Rewrite> rewrites() {
    return rewrites;
  }

  /** One more than the highest offset of a tombstone that was purged; 0 if none was. */
  long purgedEnd() {
    return purgedEnd;
  }

  /** Records that were removed without being superseded. */
  long droppedCount() {
    return droppedCount;
  }

  private long[] collect(LogView view) {
    long from = CompactionPlan.position(view.head(), round);
    LongStream.Builder obsolete = LongStream.builder();
    for (long next = from; next < before; ) {
      Optional<ObsoleteRecords.Window> found = ObsoleteRecords.windowFrom(view.rows(), round, next);
      if (found.isEmpty() || found.get().first() >= before) {
        break;
      }
      ObsoleteRecords.Window window = found.get();
      window.between(from, before).forEach(obsolete);
      if (before >= Math.min(window.end(), round.getLimit())) {
        passed.add(window);
      }
      next = window.end();
    }
    return obsolete.build().toArray();
  }

  /** Replicas' indexes may list different removed records, so those must not change a batch. */
  private void rewrite(LogView view, BatchRow batch, long[] obsolete, int first) {
    var retained = new RetainedRecords(batch);
    boolean changed = false;
    int next = first;
    int trimmed = 0;
    for (var record = new RecordScanner(view.resolve(batch)); record.next(); ) {
      // Kept, these could make a batch that ends below the start, where nothing looks for one.
      if (record.offset() < startOffset) {
        trimmed++;
        continue;
      }
      while (next < obsolete.length && obsolete[next] < record.offset()) {
        next++;
      }
      if (next == obsolete.length || obsolete[next] != record.offset()) {
        retained.add(record);
        continue;
      }
      changed = true;
      if (record.isTombstone() && record.offset() < round.getPurgeBefore()) {
        purgedEnd = record.offset() + 1;
        droppedCount++;
      }
    }
    if (changed) {
      droppedCount += trimmed;
      rewrites.add(new LogWriter.Rewrite(batch, retained.toBatches()));
    }
  }
}
