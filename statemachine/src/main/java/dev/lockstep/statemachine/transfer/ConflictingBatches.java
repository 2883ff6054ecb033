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
 * The intact batches of a replica that a staged snapshot replaces or lacks, where neither retention
 * nor compaction explains it. One of the two replicas is wrong, or has another history.
 */
public final class ConflictingBatches implements AutoCloseable {
  private final LogView local;
  private final LogView staged;
  private final long untouchedFrom;

  ConflictingBatches(LogView local, LogView staged) {
    this.local = local;
    this.staged = staged;
    untouchedFrom =
        Math.max(staged.head().getStartOffset(), staged.head().getCleaning().getGapsEnd());
  }

  /** With their payloads, in order of offset. It holds one range at a time. */
  public Stream<BatchRow> batches() {
    return local
        .rangesFrom(untouchedFrom)
        .filter(this::isReplaced)
        .flatMap(range -> batchesIn(range).stream());
  }

  private boolean isReplaced(Range range) {
    return staged
        .rangeFrom(Math.max(range.getFirstOffset(), untouchedFrom))
        .map(other -> SnapshotTransfer.wasFetched(staged, other))
        .orElse(true);
  }

  private List<BatchRow> batchesIn(Range range) {
    var found = new ArrayList<BatchRow>();
    long first = Math.max(range.getFirstOffset(), untouchedFrom);
    try (RowCursor rows = local.batchesEndingIn(first, range.getLastOffset())) {
      for (; rows.hasRow(); rows.next()) {
        BatchRow row = rows.value(BatchRow.parser());
        if (row.getBaseOffset() >= staged.head().getCleaning().getGapsEnd() && !isStaged(row)) {
          found.add(local.resolve(row));
        }
      }
      if (!found.isEmpty()) {
        local.readBack(range);
      }
      return found;
    } catch (DamagedStateException e) {
      // It differs from the replica's own digest, so it is no evidence against the source.
      return List.of();
    }
  }

  private boolean isStaged(BatchRow row) {
    return staged
        .rows()
        .find(BatchRows.keyAt(row.getLastOffset()), BatchRow.parser())
        .filter(other -> Digests.of(other).equals(Digests.of(row)))
        .isPresent();
  }

  @Override
  public void close() {
    local.close();
    staged.close();
  }
}
