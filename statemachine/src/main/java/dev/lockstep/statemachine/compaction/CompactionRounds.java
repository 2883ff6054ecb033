package dev.lockstep.statemachine.compaction;

import static java.util.Comparator.comparingLong;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Cleaning;
import dev.lockstep.internal.state.Compact;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Round;
import dev.lockstep.internal.state.Snapshot;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.batches.LogWriter;
import dev.lockstep.statemachine.store.RowBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The replicated state of compaction: a round is requested, drafted on a snapshot, checked by the
 * gate, and run in steps. All of it is in the log head, so a new leader can resume it.
 */
public final class CompactionRounds {
  /** Beyond this, two passes become one, and the earlier one's tombstones stay a little longer. */
  private static final int MAX_PASSES = 16;

  private final LogHead.Builder head;
  private final LogWriter writer;
  private final CompactionGate gate;
  private final AtomicReference<@Nullable CompactionStep> prepared = new AtomicReference<>();

  public CompactionRounds(LogHead.Builder head, LogWriter writer, CompactionGate gate) {
    this.head = head;
    this.writer = writer;
    this.gate = gate;
  }

  /**
   * Works out a step before it is proposed, on any thread, so that appends do not wait for that
   * when it is applied. It changes no result.
   */
  public void prepare(LogView view, long before) {
    Cleaning cleaning = view.head().getCleaning();
    if (cleaning.hasRound() && KeyIndex.covers(view, cleaning.getRound().getLimit())) {
      prepared.set(new CompactionStep(view, cleaning.getRound(), before));
    }
  }

  /** Frees a prepared step that was not taken. */
  public void discardPrepared() {
    prepared.set(null);
  }

  public void request(long index, long wallTimeMs) {
    Cleaning.Builder cleaning = head.getCleaningBuilder();
    if (!CompactionSchedule.isRequested(cleaning)) {
      cleaning.setDueSinceMs(wallTimeMs);
    }
    cleaning.setRequestedIndex(index);
  }

  /** The view is the snapshot's. A running round is left to run. */
  public void draft(LogView view, Snapshot snapshot, long timeMs) {
    if (head.getPolicy().getCompact() && !CompactionSchedule.isRunning(head.getCleaning())) {
      head.getCleaningBuilder()
          .setRound(
              Round.newBuilder()
                  .setSnapshot(snapshot)
                  .setLimit(CompactionSchedule.limit(view, timeMs))
                  .setPurgeBefore(CompactionSchedule.purgeBefore(view.head(), timeMs)));
    }
  }

  /** The steps taken so far remain. The request for a round is pending again. */
  public void abandon() {
    if (head.getCleaning().hasRound()) {
      head.getCleaningBuilder().clearRound();
    }
  }

  /** Why the step must be refused; empty if it may be taken. The gate checks every step. */
  public Optional<String> refusalReason(Compact step, Membership membership) {
    Cleaning cleaning = head.getCleaning();
    if (!cleaning.hasRound()) {
      return Optional.of("No round is drafted: it has ended, or was abandoned.");
    }
    Round round = cleaning.getRound();
    if (step.getBeforeOffset() > round.getLimit()) {
      return Optional.of("The step goes beyond the round's limit.");
    }
    return gate.refusalReason(round.getSnapshot(), step.getAcknowledgementsList(), membership);
  }

  /** The view must be current, and its index must have reached the round's limit. */
  public void take(LogView view, Compact command, long timeMs, long wallTimeMs, RowBatch rows) {
    Round round = head.getCleaning().getRound();
    long before = Math.max(round.getNextOffset(), command.getBeforeOffset());
    CompactionStep step = prepared.getAndSet(null);
    if (step == null || !step.holdsFor(view, round, before)) {
      step = new CompactionStep(view, round, before);
    }
    step.forgetPassed(rows);
    writer.rewrite(view, step.rewrites(), rows);
    head.setDroppedRecords(head.getDroppedRecords() + step.droppedCount());

    Cleaning.Builder cleaning = head.getCleaningBuilder();
    cleaning
        .setGapsEnd(Math.max(cleaning.getGapsEnd(), before))
        .setPurgedEnd(Math.max(cleaning.getPurgedEnd(), step.purgedEnd()))
        .setRound(
            round.toBuilder()
                .setNextOffset(before)
                .clearAcknowledgements()
                .addAllAcknowledgements(command.getAcknowledgementsList()));
    if (before == round.getLimit()) {
      end(view, round, timeMs);
      cleaning.setDueSinceMs(wallTimeMs);
      LogWriter.dropAbortsBefore(view, before, rows);
    }
  }

  private void end(LogView view, Round round, long timeMs) {
    Cleaning.Builder cleaning = head.getCleaningBuilder();
    var passes = new ArrayList<>(cleaning.getPassesList());
    passes.removeIf(pass -> pass.getOffset() <= round.getPurgeBefore());
    long cleanedBefore = cleaning.getCleanedOffset();
    if (round.getLimit() > cleanedBefore && head.getTombstonesEnd() > cleanedBefore) {
      passes.add(Cleaning.Pass.newBuilder().setOffset(round.getLimit()).setTimeMs(timeMs).build());
    }
    if (passes.size() > MAX_PASSES) {
      passes.remove(closestToNext(passes));
    }
    cleaning
        .clearPasses()
        .addAllPasses(passes)
        .setCleanedOffset(round.getLimit())
        .setCleanedPosition(
            view.batchFrom(round.getLimit())
                .map(BatchRow::getPosition)
                .orElse(head.getAppendedBytes()))
        .setCompletedIndex(round.getSnapshot().getIndex())
        .clearRound();
  }

  /** Measured from the previous pass, so that no tombstone's purge is postponed repeatedly. */
  private static int closestToNext(List<Cleaning.Pass> passes) {
    return IntStream.range(1, passes.size() - 1)
        .boxed()
        .min(comparingLong(i -> passes.get(i + 1).getTimeMs() - passes.get(i - 1).getTimeMs()))
        .orElseThrow();
  }
}
