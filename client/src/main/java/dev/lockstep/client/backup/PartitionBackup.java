package dev.lockstep.client.backup;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.lockstep.api.backup.Entry;
import dev.lockstep.api.backup.PartitionEnd;
import dev.lockstep.api.backup.PartitionStart;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.ErrorTranslator;
import io.grpc.Deadline;
import java.io.IOException;
import java.time.Duration;

/** Copies a partition as it was at a cut. */
record PartitionBackup(PartitionCalls calls, CutLease cut, FrameWriter frames, Runnable afterPage) {
  void write() throws IOException {
    FetchResponse page = fetch(Position.newBuilder());
    var start = PartitionStart.newBuilder().setStartOffset(page.getStartOffset());
    frames.write(Entry.newBuilder().setPartitionStart(start));
    while (true) {
      for (StoredBatch batch : page.getBatchesList()) {
        frames.write(Entry.newBuilder().setBatch(batch));
      }
      afterPage.run();
      if (page.getNextOffset() == page.getEndOffset()) {
        break;
      }
      page = pageAt(page.getNextOffset());
    }
    var end = PartitionEnd.newBuilder().setEndOffset(page.getEndOffset());
    frames.write(Entry.newBuilder().setPartitionEnd(end));
  }

  /** Waits out a former leader that still has a batch whole which compaction has split. */
  private FetchResponse pageAt(long offset) {
    Duration timeout = calls.cluster().timeout();
    Deadline deadline = Deadline.after(NANOSECONDS.convert(timeout), NANOSECONDS);
    do {
      FetchResponse page = fetch(Position.newBuilder().setOffset(offset));
      if (page.getBatchesCount() == 0 || page.getBatches(0).getBaseOffset() >= offset) {
        return page;
      }
      calls.cluster().pauseForRoutes(calls.topic().name());
    } while (!deadline.isExpired());
    throw ErrorTranslator.timedOut(
        timeout,
        new LockstepException(
            Reason.NO_LEADER,
            "No current leader of %s could be reached.".formatted(calls.partition())));
  }

  private FetchResponse fetch(Position.Builder position) {
    cut.renewIfDue();
    try {
      return calls.fetch(cut.id(), position);
    } catch (LockstepException e) {
      throw ErrorTranslator.cannot("copy " + calls.partition(), e);
    }
  }
}
