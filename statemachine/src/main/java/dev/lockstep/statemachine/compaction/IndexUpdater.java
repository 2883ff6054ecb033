package dev.lockstep.statemachine.compaction;

import com.google.common.annotations.VisibleForTesting;
import com.google.common.math.LongMath;
import com.google.common.util.concurrent.Runnables;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.store.Keyspace;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * Brings a replica's {@link KeyIndex} up to date, behind the appends. Whatever needs the index
 * first catches it up as far as it needs. Appends wait for it only where keys are being searched.
 */
public final class IndexUpdater {
  /** A small record costs as much time and heap to index as one of this size. */
  private static final int MIN_RECORD_BYTES = 128;

  /** A few milliseconds of work. Its one write holds up all others on the node. */
  private static final long SLICE_BYTES = 512 << 10;

  /** After a search appends wait beyond this, so that the next has at most 200 ms of work. */
  public static final long MAX_LAG_BYTES = 6 << 20;

  /** They stop waiting once they have come to this with no further search. */
  private static final long BYTES_AFTER_SEARCH = 64 << 20;

  /** The most that background work may leave for later, for all of a node's replicas together. */
  public static final long MAX_DEFERRED_BYTES = 1 << 30;

  /** Look-ups that catch up so much take seconds, on threads that all readers share. */
  private static final Semaphore LONG_SEARCHES = new Semaphore(2);

  private final Supplier<LogView> views;
  private final IndexWriter writer;

  /** What is left of {@link #BYTES_AFTER_SEARCH}. */
  private final AtomicLong waitingBytes = new AtomicLong();

  /** Appended since the lag was last looked at. Only for the thread that applies. */
  private long uncheckedBytes;

  /** The views must fail once the keyspace's rows are being replaced. */
  public IndexUpdater(Keyspace keyspace, Supplier<LogView> views) {
    this(keyspace, views, SLICE_BYTES, CommandLevels.V3);
  }

  /** Below the command level {@code slicesFromLevel}, each step is small and has one slice. */
  @VisibleForTesting
  public IndexUpdater(
      Keyspace keyspace, Supplier<LogView> views, long sliceBytes, int slicesFromLevel) {
    this.views = views;
    writer = new IndexWriter(keyspace, views, sliceBytes, slicesFromLevel);
  }

  /** What records count for in every number of bytes here. */
  public static long bytesOf(long uncompressedBytes, long records) {
    return Math.max(uncompressedBytes, records * MIN_RECORD_BYTES);
  }

  /** Call it once the batches are written. */
  public void noteAppended(long bytes) {
    if (waitingBytes.get() <= 0) {
      return;
    }
    waitingBytes.addAndGet(-bytes);
    uncheckedBytes += bytes;
    if (uncheckedBytes >= SLICE_BYTES) {
      // Not all of the lag: after a search that gave up it can be a whole topic.
      long budget = 2 * (MAX_LAG_BYTES + uncheckedBytes);
      uncheckedBytes = 0;
      if (lagBytes() > MAX_LAG_BYTES) {
        advanceBy(budget);
      }
    }
  }

  private void advanceBy(long bytes) {
    for (long left = bytes; left > 0; ) {
      long read = writer.takeStep(Long.MAX_VALUE, left, Runnables.doNothing());
      left = read == 0 ? 0 : left - read;
    }
  }

  /**
   * Lets {@link KeyIndex#find} cover what the log has now, even beyond the last stable offset. It
   * may give up if that takes so many bytes more than {@link #MAX_LAG_BYTES}.
   */
  public void prepareSearch(long bytes) {
    long end;
    long lag;
    try (LogView view = views.get()) {
      end = view.head().getEndOffset();
      lag = KeyIndex.lagBytes(view);
    }
    long budget = LongMath.saturatedAdd(bytes, MAX_LAG_BYTES);
    // The lag is an estimate, so a short search may turn out to be a long one.
    boolean done = lag <= budget && makeSearchable(end, budget);
    if (!done && LONG_SEARCHES.tryAcquire()) {
      try {
        makeSearchable(end, 2 * MAX_DEFERRED_BYTES);
      } finally {
        LONG_SEARCHES.release();
      }
    }
    waitingBytes.set(BYTES_AFTER_SEARCH);
  }

  /** Returns false if the bytes ran out. */
  private boolean makeSearchable(long end, long bytes) {
    for (long left = bytes; left > 0; ) {
      long indexed = writer.takeStep(end, left, Runnables.doNothing());
      long read = indexed > 0 ? indexed : writer.addRecent(end);
      if (read == 0) {
        return true;
      }
      left -= read;
    }
    return false;
  }

  /** Indexes everything that is stable now, however long that takes. */
  public void catchUp() {
    catchUpTo(endOffset());
  }

  /** Indexes what is stable below the offset. If that is done, it waits for no other step. */
  public void catchUpTo(long offset) {
    catchUpTo(offset, Runnables.doNothing());
  }

  /** The same, with a pause after every few milliseconds of work. */
  public void catchUpTo(long offset, Runnable pause) {
    try (LogView view = views.get()) {
      if (KeyIndex.covers(view, offset)) {
        return;
      }
    }
    while (writer.takeStep(offset, Long.MAX_VALUE, pause) > 0) {
      pause.run();
    }
  }

  /** Catches up, unless the index is more than {@link #MAX_LAG_BYTES} behind. */
  public void catchUpIfNear() {
    if (lagBytes() <= MAX_LAG_BYTES) {
      advanceBy(2 * MAX_LAG_BYTES);
    }
  }

  /**
   * Takes one step of about so many bytes at most, and pauses between its slices. Returns whether
   * that has indexed all that was stable before it.
   */
  public boolean advance(long maxBytes, Runnable pause) {
    long end = endOffset();
    writer.takeStep(Long.MAX_VALUE, maxBytes, pause);
    try (LogView view = views.get()) {
      return !view.head().getPolicy().getCompact() || KeyIndex.covers(view, end);
    }
  }

  /** See {@link KeyIndex#sweep}. */
  public boolean sweep() {
    return writer.sweep();
  }

  private long lagBytes() {
    try (LogView view = views.get()) {
      return KeyIndex.lagBytes(view);
    }
  }

  private long endOffset() {
    try (LogView view = views.get()) {
      return view.head().getEndOffset();
    }
  }
}
