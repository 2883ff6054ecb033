package dev.lockstep.server.broker;

import dev.lockstep.server.runtime.concurrent.BacklogPacer;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Where one reader is behind, and when it may read on there. It follows the {@link BacklogPacer}
 * only while it is catching up: it never waits until it has read twice what the node has appended
 * since it fell behind.
 */
public final class BacklogReader {
  private static final int READ_PER_APPENDED = 2;

  /** Or a reader that had stopped for a day would not give way for as long. */
  private static final long MAX_OWED_BYTES = 1 << 30;

  private final Backlogs backlogs;

  /** From a partition's id to the offset at which its backlog goes on. */
  private final Map<Long, Long> behind = new HashMap<>();

  private long appendedBytes;
  private long owedBytes;
  private long dueNanos;

  BacklogReader(Backlogs backlogs) {
    this.backlogs = backlogs;
    dueNanos = backlogs.pacer().ticker().read();
  }

  /** Notes a page that is being sent, and returns whether a backlog goes on after it. */
  synchronized boolean note(long partitionId, Page page) {
    if (!backlogs.goesOnAfter(page)) {
      behind.remove(partitionId);
      return false;
    }
    long appended = backlogs.appendedBytes();
    long owed = behind.isEmpty() ? 0 : owedBytes + READ_PER_APPENDED * (appended - appendedBytes);
    appendedBytes = appended;
    int bytes = page.sizeBytes();
    // What it has read beyond its due is not held against it later.
    owedBytes = Math.max(-bytes, Math.min(owed, MAX_OWED_BYTES) - bytes);
    long sharedNanos = backlogs.pacer().charge(bytes);
    postpone(bytes, owedBytes > 0 ? 0 : sharedNanos);

    // A connection can move on to other partitions without end.
    if (behind.size() > Limits.MAX_PARTITIONS_PER_FETCH) {
      behind.clear();
    }
    behind.put(partitionId, page.nextOffset());
    return true;
  }

  /** However many readers share the node's rate, each gets the least that it can be. */
  private void postpone(int bytes, long sharedNanos) {
    long now = backlogs.pacer().ticker().read();
    long leftNanos = Math.max(0, dueNanos - now);
    long ownNanos = (long) (bytes * 1e9 / backlogs.pacer().minBytesPerSecond());
    long pauseNanos = Math.min(sharedNanos, leftNanos + ownNanos);
    dueNanos = now + pauseNanos;
    if (pauseNanos > leftNanos) {
      backlogs.onPause().accept((pauseNanos - leftNanos) / 1e9);
    }
  }

  synchronized boolean isBehind(long partitionId, long offset) {
    Long next = behind.get(partitionId);
    return next != null && next == offset;
  }

  /** Until it may read on where it is behind; at most {@link BacklogPacer#MAX_PAUSE}. */
  synchronized Duration pause() {
    return Duration.ofNanos(Math.max(0, dueNanos - backlogs.pacer().ticker().read()));
  }
}
