package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_CONFLICT;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;
import static dev.lockstep.statemachine.replica.Rejections.refuse;

import dev.lockstep.api.v1.RestoreSource;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.RestoreBatches;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.batches.LogWriter;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.store.RowBatch;
import java.util.Optional;
import java.util.function.Function;

/**
 * Fills an unused log from one source, a chunk at a time. Nothing else moves the end offset
 * meanwhile, so that offset alone says which chunks are stored.
 */
final class PartitionRestore {
  private final LogHead.Builder head;
  private final LogWriter writer;
  private final Function<Payload, BatchRow.Builder> locate;

  PartitionRestore(
      LogHead.Builder head, LogWriter writer, Function<Payload, BatchRow.Builder> locate) {
    this.head = head;
    this.writer = writer;
    this.locate = locate;
  }

  /** An append would take offsets that belong to the source's records. */
  Optional<Verdict> refusalOfAppend() {
    long wanted = head.getRestoreSource().getEndOffset();
    if (head.getEndOffset() >= wanted) {
      return Optional.empty();
    }
    return Optional.of(
        refuse(
            REASON_RESTORE_UNFINISHED,
            ("A restore has filled the partition up to offset %s of %s. Wait for it, run it again"
                    + " if it has stopped, or delete the topic.")
                .formatted(head.getEndOffset(), wanted)));
  }

  Verdict apply(RestoreBatches chunk, Payload payload, long timeMs, int level, RowBatch rows) {
    RestoreSource source = chunk.getSource();
    boolean claimed = head.hasRestoreSource();
    if (claimed ? !head.getRestoreSource().equals(source) : head.getEndOffset() > 0) {
      return refuse(
          REASON_RESTORE_CONFLICT,
          "The partition %s. Restore under another name, or delete the topic."
              .formatted(claimed ? "was restored from another source" : "has been written to"));
    }
    long reached = claimed ? head.getEndOffset() : source.getStartOffset();
    if (chunk.getFromOffset() > reached) {
      return refuse(
          REASON_INVALID_REQUEST,
          "The partition is restored up to offset %s, so from_offset cannot be %s."
              .formatted(reached, chunk.getFromOffset()));
    }
    if (!claimed) {
      head.setRestoreSource(source)
          .setStartOffset(reached)
          .setEndOffset(reached)
          .setRestorePending(level >= CommandLevels.V3);
    }
    if (chunk.getFromOffset() == reached) {
      store(chunk, payload, timeMs, rows);
    }
    long restored = Math.min(head.getEndOffset(), source.getEndOffset());
    return Verdict.newBuilder().setRestoredOffset(restored).build();
  }

  /** A restore may have stalled for longer than its records are kept. */
  void finish(long timeMs) {
    if (head.getRestorePending()) {
      head.clearRestorePending().setRestoredMs(timeMs);
    }
  }

  /** Ages count from now: by their original times, old records would expire as they arrive. */
  private void store(RestoreBatches chunk, Payload payload, long timeMs, RowBatch rows) {
    int position = 0;
    for (RestoreBatches.Batch batch : chunk.getBatchesList()) {
      writer.place(
          locate
              .apply(payload.slice(position, batch.getPayloadBytes()))
              .setHeader(batch.getHeader())
              .setBaseOffset(batch.getBaseOffset())
              .setLastOffset(batch.getLastOffset())
              .setAppendTimeMs(timeMs)
              .setOriginalTimeMs(batch.getOriginalTimeMs()),
          rows);
      position += batch.getPayloadBytes();
    }
    writer.skipTo(chunk.getNextOffset());
  }
}
