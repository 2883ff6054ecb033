package dev.lockstep.statemachine.compaction;

import com.google.common.math.LongMath;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/**
 * Brings a replica's {@link KeyIndex} up to date, behind the appends. Whatever needs the index
 * first catches it up as far as it needs.
 *
 * <p>A step is computed on a view while entries go on being applied, and is written only if the
 * index is still as it was. Any thread may take one.
 */
public final class IndexUpdater {
  /** A small record costs as much time and heap to index as one of this size. */
  private static final int MIN_RECORD_BYTES = 128;

  /**
   * A step ends with the batch that exceeds this. Its one write holds up all others on the node.
   */
  private static final long STEP_BYTES = 4 << 20;

  /**
   * Appends wait beyond this. It is about 200 ms of work, since a key condition or a trim catches
   * up on a thread that applies the entries of other partitions too.
   */
  public static final long MAX_LAG_BYTES = 6 << 20;

  private final Keyspace keyspace;
  private final Supplier<LogView> views;

  /** Fair, so that step after step in the background does not starve apply or a look-up. */
  private final Lock steps = new ReentrantLock(/* fair= */ true);

  /** Appended since the replica was opened, and not yet indexed. */
  private final AtomicLong lagBytes = new AtomicLong();

  /** The part of that which the view of the step in hand is sure to show. */
  private long lagInView;

  /** The views must fail once the keyspace's rows are being replaced. */
  public IndexUpdater(Keyspace keyspace, Supplier<LogView> views) {
    this.keyspace = keyspace;
    this.views = views;
  }

  /** What records count for in every number of bytes here. */
  public static long bytesOf(long uncompressedBytes, long records) {
    return Math.max(uncompressedBytes, records * MIN_RECORD_BYTES);
  }

  /** Call it once the batches are written. It returns at once unless the index is far behind. */
  public void noteAppended(long bytes) {
    lagBytes.addAndGet(bytes);
    for (long read = 1; read > 0 && lagBytes.get() > MAX_LAG_BYTES; ) {
      // The step that this has waited for may have been enough.
      read = step(view -> lagBytes.get() > MAX_LAG_BYTES ? index(view, Long.MAX_VALUE) : 0);
    }
  }

  /**
   * Lets {@link KeyIndex#find} cover what the log has now, even beyond the last stable offset. It
   * gives up after so many bytes more than appends can have left.
   */
  public void prepareSearch(long bytes) {
    long end = endOffset();
    repeat(
        LongMath.saturatedAdd(bytes, MAX_LAG_BYTES),
        (view, left) -> isIndexed(view, end) ? addRecent(view, end) : index(view, left));
  }

  /** Indexes everything that is stable now, however long that takes. */
  public void catchUp() {
    advanceBy(Long.MAX_VALUE);
  }

  /** Indexes what is stable below the offset. If that is done, it waits for no other step. */
  public void catchUpTo(long offset) {
    try (LogView view = views.get()) {
      if (isIndexed(view, offset)) {
        return;
      }
    }
    advanceTo(offset, Long.MAX_VALUE);
  }

  /** Indexes about so many bytes of the batches that are stable now. */
  public void advanceBy(long bytes) {
    advanceTo(endOffset(), bytes);
  }

  /** Takes one step. Returns whether that has indexed all that was stable before it. */
  public boolean advance() {
    long end = endOffset();
    step(view -> index(view, Long.MAX_VALUE));
    try (LogView view = views.get()) {
      return !view.head().getPolicy().getCompact() || isIndexed(view, end);
    }
  }

  /** See {@link KeyIndex#sweep}. */
  public boolean sweep() {
    return step(this::sweep) == 0;
  }

  private long sweep(LogView view) {
    var rows = new RowBatch();
    if (KeyIndex.sweep(view, rows)) {
      return 0;
    }
    writeIfCurrent(view, rows);
    return 1;
  }

  private void advanceTo(long offset, long bytes) {
    repeat(bytes, (view, left) -> isIndexed(view, offset) ? 0 : index(view, left));
  }

  private long endOffset() {
    try (LogView view = views.get()) {
      return view.head().getEndOffset();
    }
  }

  private static boolean isIndexed(LogView view, long offset) {
    return KeyIndex.indexedOffset(view.rows()) >= Math.min(offset, view.stableOffset());
  }

  /** Returns the bytes read, which are 0 only if nothing was left to do. */
  private interface Step {
    long take(LogView view, long maxBytes);
  }

  private void repeat(long bytes, Step step) {
    for (long left = bytes; left > 0; ) {
      long max = left;
      long read = step(view -> step.take(view, max));
      left = read == 0 ? 0 : left - read;
    }
  }

  private long step(ToLongFunction<LogView> step) {
    steps.lock();
    try {
      lagInView = lagBytes.get();
      try (LogView view = views.get()) {
        return view.head().getPolicy().getCompact() ? step.applyAsLong(view) : 0;
      }
    } finally {
      steps.unlock();
    }
  }

  private long index(LogView view, long maxBytes) {
    if (isIndexed(view, Long.MAX_VALUE)) {
      lagBytes.addAndGet(-lagInView);
      return 0;
    }
    var rows = new RowBatch();
    long bound = Math.min(maxBytes, STEP_BYTES);
    var step = new IndexStep(view, KeyIndex.indexedOffset(view.rows()), bound, rows);
    KeyIndex.setIndexedOffset(view.rows(), step.end(), rows);
    if (writeIfCurrent(view, rows)) {
      boolean all = step.end() >= view.stableOffset();
      lagBytes.addAndGet(-(all ? lagInView : Math.min(lagInView, step.bytes())));
    }
    return Math.max(1, step.bytes());
  }

  private long addRecent(LogView view, long end) {
    if (KeyIndex.searchableOffset(view.rows()) >= end) {
      return 0;
    }
    var rows = new RowBatch();
    long read = RecentKeys.extend(view, STEP_BYTES, rows);
    writeIfCurrent(view, rows);
    return read;
  }

  /** The index may have been dropped since the view was made: by a repair, or with the policy. */
  private boolean writeIfCurrent(LogView view, RowBatch rows) {
    return keyspace.writeIf(
        () -> {
          try (LogView now = views.get()) {
            return now.head().getPolicy().equals(view.head().getPolicy())
                && KeyIndex.headOf(now.rows()).equals(KeyIndex.headOf(view.rows()))
                && RecentKeys.end(now.rows()) == RecentKeys.end(view.rows());
          }
        },
        rows);
  }
}
