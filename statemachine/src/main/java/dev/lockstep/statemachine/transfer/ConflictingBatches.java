package dev.lockstep.statemachine.transfer;

import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Range;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.Digests;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.RowCursor;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The sound batches of a replica that a staged state has others for, or lacks, where neither
 * retention nor compaction explains it. One of the two replicas is wrong, or has another history.
 */
public final class ConflictingBatches implements AutoCloseable {
  private final LogView held;
  private final LogView wanted;
  private final long untouchedFrom;

  ConflictingBatches(LogView held, LogView wanted) {
    this.held = held;
    this.wanted = wanted;
    untouchedFrom =
        Math.max(wanted.head().getStartOffset(), wanted.head().getCleaning().getGapsEnd());
  }

  /** With their payloads, in order of offset. It holds one range at a time. */
  public Stream<BatchRow> batches() {
    return held.rangesFrom(untouchedFrom)
        .filter(this::isReplaced)
        .flatMap(range -> batchesIn(range).stream());
  }

  private boolean isReplaced(Range range) {
    return wanted
        .rangeFrom(Math.max(range.getFirstOffset(), untouchedFrom))
        .map(theirs -> SnapshotTransfer.wasFetched(wanted, theirs))
        .orElse(true);
  }

  private List<BatchRow> batchesIn(Range range) {
    var found = new ArrayList<BatchRow>();
    long first = Math.max(range.getFirstOffset(), untouchedFrom);
    try (RowCursor rows = held.batchesEndingIn(first, range.getLastOffset())) {
      for (; rows.hasRow(); rows.next()) {
        BatchRow row = rows.value(BatchRow.parser());
        if (row.getBaseOffset() >= wanted.head().getCleaning().getGapsEnd() && !isStaged(row)) {
          found.add(held.resolve(row));
        }
      }
      if (!found.isEmpty()) {
        held.readBack(range);
      }
      return found;
    } catch (DamagedStateException e) {
      // It differs from the replica's own digest, so it is no evidence against the source.
      return List.of();
    }
  }

  private boolean isStaged(BatchRow row) {
    return wanted
        .rows()
        .find(BatchRows.keyAt(row.getLastOffset()), BatchRow.parser())
        .filter(theirs -> Digests.of(theirs).equals(Digests.of(row)))
        .isPresent();
  }

  @Override
  public void close() {
    held.close();
    wanted.close();
  }
}
