package dev.lockstep.client.backup;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.lockstep.api.backup.Entry;
import dev.lockstep.api.backup.PartitionEnd;
import dev.lockstep.api.backup.PartitionStart;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.GetRestoreStateResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.Failures;
import io.grpc.Deadline;
import java.io.IOException;
import java.time.Duration;

/**
 * Copies a partition as it was at one end offset, while it is written to and cleaned.
 *
 * <p>A fixed end would not do: compaction may remove a key's record below it on account of one
 * above, and the copy would have neither. Whatever overruled a missing record lies below the end
 * offset of the page that lacks it, so the copy's end moves there with each page that has a gap.
 */
final class PartitionCopy {
  private static final int MAX_ATTEMPTS = 5;

  private final PartitionCalls calls;
  private final FrameWriter frames;
  private final Runnable afterPage;

  PartitionCopy(PartitionCalls calls, FrameWriter frames, Runnable afterPage) {
    this.calls = calls;
    this.frames = frames;
    this.afterPage = afterPage;
  }

  /** Begins again if records went that it had not reached: they may have deleted keys it has. */
  void write() throws IOException {
    FrameWriter.Mark before = frames.mark();
    for (int attempt = 1; ; attempt++) {
      try {
        attempt();
        return;
      } catch (LockstepException e) {
        String setting =
            switch (e.reason()) {
              case RESYNC_REQUIRED -> "delete.retention.ms";
              case OFFSET_OUT_OF_RANGE -> "retention.ms or retention.bytes";
              default -> throw e;
            };
        if (attempt == MAX_ATTEMPTS) {
          throw new LockstepException(
              e.reason(),
              "Gave up on %s after %s attempts: records were removed faster than they were read. Raise its %s."
                  .formatted(calls.partition(), attempt, setting));
        }
        frames.rewindTo(before);
      }
    }
  }

  private void attempt() throws IOException {
    // Confirmed by a majority, whereas a page may come from a leader that has been replaced.
    long acknowledged = confirmedEnd();
    FetchResponse page = calls.fetch(Position.newBuilder(), /* wait= */ false);
    long offset = page.getStartOffset();
    long end = Math.max(acknowledged, page.getEndOffset());
    var start = PartitionStart.newBuilder().setStartOffset(offset);
    frames.write(Entry.newBuilder().setPartitionStart(start));
    while (true) {
      if (hasGap(offset, page)) {
        end = Math.max(end, page.getEndOffset());
      }
      for (StoredBatch batch : page.getBatchesList()) {
        if (batch.getBaseOffset() < end) {
          frames.write(Entry.newBuilder().setBatch(batch));
        }
      }
      afterPage.run();
      offset = page.getNextOffset();
      if (offset >= end) {
        break;
      }
      page = pageAfter(page);
    }
    frames.write(Entry.newBuilder().setPartitionEnd(PartitionEnd.newBuilder().setEndOffset(end)));
  }

  private long confirmedEnd() {
    GetRestoreStateResponse state = calls.state();
    if (state.getEndOffset() < state.getSource().getEndOffset()) {
      throw new LockstepException(
          Reason.RESTORE_UNFINISHED,
          "The restore of %s is unfinished. Finish it, or back up the other topics by name."
              .formatted(calls.partition()));
    }
    return state.getEndOffset();
  }

  /** Waits out a replica that has not come as far as the one that gave the last page. */
  private FetchResponse pageAfter(FetchResponse last) {
    long offset = last.getNextOffset();
    Duration timeout = calls.cluster().timeout();
    Deadline deadline = Deadline.after(NANOSECONDS.convert(timeout), NANOSECONDS);
    do {
      var position = Position.newBuilder().setOffset(offset).setCursor(last.getCursor());
      FetchResponse page = calls.fetch(position, /* wait= */ true);
      // Such a replica may also have a batch whole that compaction had split on the other.
      boolean overlaps = page.getBatchesCount() > 0 && page.getBatches(0).getBaseOffset() < offset;
      if (overlaps) {
        calls.cluster().pauseForRoutes(calls.topic().name());
      } else if (page.getNextOffset() > offset) {
        return page;
      }
    } while (!deadline.isExpired());
    throw Failures.gaveUp(
        timeout,
        new LockstepException(
            Reason.NO_LEADER,
            "%s could not be read from offset %s: it has no leader, or a transaction is still open there."
                .formatted(calls.partition(), offset)));
  }

  private static boolean hasGap(long offset, FetchResponse page) {
    long first =
        page.getBatchesCount() == 0 ? offset : Math.min(offset, page.getBatches(0).getBaseOffset());
    long records =
        page.getBatchesList().stream().mapToLong(each -> each.getBatch().getRecordCount()).sum();
    return records < page.getNextOffset() - first;
  }
}
