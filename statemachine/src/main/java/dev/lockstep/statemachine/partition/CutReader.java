package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;
import static dev.lockstep.api.v1.Reason.REASON_RESYNC_REQUIRED;

import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.HoldRow;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.wire.ApiException;
import java.util.Collections;
import java.util.List;

/** Reads the records that were committed at a cut. An open transaction does not stop it. */
public final class CutReader {
  private CutReader() {}

  /** Throws {@link ApiException} unless the view has all that the cut had from the position on. */
  public static FetchResponse read(
      PartitionLog log, String cutId, Position position, int maxBytes) {
    try (LogView view = log.view()) {
      HoldRow cut =
          view.rows()
              .find(Keys.of(CutLeases.LEASE, cutId), HoldRow.parser())
              .orElseThrow(CutReader::notHeld);
      long offset = position.hasOffset() ? position.getOffset() : cut.getStartOffset();
      FetchResponse.Builder response =
          FetchResponse.newBuilder()
              .setStartOffset(cut.getStartOffset())
              .setEndOffset(cut.getEndOffset());
      if (offset == cut.getEndOffset()) {
        return response.setNextOffset(offset).build();
      }
      long start = view.head().getStartOffset();
      if (offset < start || offset > cut.getEndOffset()) {
        throw new ApiException(
            REASON_OFFSET_OUT_OF_RANGE,
            "Cannot read the cut at offset %s: it ends at %s, and the log is trimmed up to %s."
                .formatted(offset, cut.getEndOffset(), start));
      }
      LogReader.Page page =
          new LogReader(view, Isolation.ISOLATION_UNCOMMITTED).read(offset, maxBytes);
      for (StoredBatch batch : page.batches()) {
        if (batch.getBaseOffset() < cut.getEndOffset() && wasCommitted(view, batch, cut)) {
          response.addBatches(batch);
        }
      }
      return response.setNextOffset(Math.min(page.nextOffset(), cut.getEndOffset())).build();
    }
  }

  private static boolean wasCommitted(LogView view, StoredBatch batch, HoldRow cut) {
    long offset = batch.getBaseOffset();
    List<Long> open = cut.getOpenOffsetsList();
    if (offset >= view.head().getAbortedEnd() && (open.isEmpty() || offset < open.get(0))) {
      return true;
    }
    BatchRow row = view.batchFrom(offset).orElseThrow();
    return !row.hasTransaction()
        || !(view.isAborted(row)
            || Collections.binarySearch(open, row.getTransaction().getFirstOffset()) >= 0);
  }

  public static ApiException notHeld() {
    return new ApiException(
        REASON_RESYNC_REQUIRED, "The cut is no longer held. Take another, and begin again.");
  }
}
