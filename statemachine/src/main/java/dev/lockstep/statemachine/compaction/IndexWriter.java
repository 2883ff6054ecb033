package dev.lockstep.statemachine.compaction;

import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Takes the steps that change a {@link KeyIndex}, on any thread.
 *
 * <p>A slice is computed on a view while entries go on being applied, and is written only if the
 * index is still as it was. A thread that finds a step in hand takes its slices too, so one that
 * pauses holds up nobody.
 */
final class IndexWriter {
  /** A small step ends with the batch that exceeds this. */
  private static final long SMALL_STEP_BYTES = 4 << 20;

  /** A restart repeats the step that was in hand. */
  private static final long LARGE_STEP_BYTES = 2L << 30;

  private static final int LARGE_STEP_KEYS =
      (int) (Math.min(Runtime.getRuntime().maxMemory() / 16, 64 << 20) / KeyTable.BYTES_PER_KEY);

  /** They bound the heap, so they are for the whole process. Other steps are small meanwhile. */
  private static final Semaphore LARGE_STEPS = new Semaphore(2);

  private final Keyspace keyspace;
  private final Supplier<LogView> views;
  private final long sliceBytes;
  private final int slicesFromLevel;

  /** Fair, so that slice after slice in the background does not starve apply or a look-up. */
  private final Lock slices = new ReentrantLock(/* fair= */ true);

  private @Nullable IndexStep inHand;

  IndexWriter(Keyspace keyspace, Supplier<LogView> views, long sliceBytes, int slicesFromLevel) {
    this.keyspace = keyspace;
    this.views = views;
    this.sliceBytes = sliceBytes;
    this.slicesFromLevel = slicesFromLevel;
  }

  /**
   * Finishes the step in hand, or else takes one. Either way it reads about {@code maxBytes} at
   * most. Returns the step's bytes, which are 0 only if all that is stable below the offset was
   * indexed already.
   *
   * @param pause runs between slices. If it throws, the step may be given up.
   */
  long takeStep(long before, long maxBytes, Runnable pause) {
    try (var turn = new Turn(before, maxBytes)) {
      while (withView(turn::takeSlice) > 0) {
        pause.run();
      }
      return turn.step == null ? 0 : Math.max(1, turn.step.bytes());
    }
  }

  /** Takes one step of {@link RecentKeys#extend}. Returns 0 only if the offset is searchable. */
  long addRecent(long end) {
    return withView(
        view -> {
          if (!KeyIndex.covers(view, end)) {
            return 1;
          }
          if (KeyIndex.searchableOffset(view.rows()) >= end) {
            return 0;
          }
          var rows = new RowBatch();
          long read = RecentKeys.extend(view, SMALL_STEP_BYTES, rows);
          writeIfCurrent(view, rows);
          return read;
        });
  }

  /** See {@link KeyIndex#sweep}. */
  boolean sweep() {
    return withView(this::sweep) == 0;
  }

  private long sweep(LogView view) {
    var rows = new RowBatch();
    if (KeyIndex.sweep(view, rows)) {
      return 0;
    }
    writeIfCurrent(view, rows);
    return 1;
  }

  private long withView(ToLongFunction<LogView> work) {
    slices.lock();
    try (LogView view = views.get()) {
      return view.head().getPolicy().getCompact() ? work.applyAsLong(view) : 0;
    } finally {
      slices.unlock();
    }
  }

  /** The index may have been dropped since the view was made: by a repair, or with the policy. */
  private boolean writeIfCurrent(LogView view, RowBatch rows) {
    return keyspace.writeIf(
        () -> {
          try (LogView now = views.get()) {
            return now.head().getPolicy().equals(view.head().getPolicy())
                && KeyIndex.headOf(now.rows()).equals(KeyIndex.headOf(view.rows()))
                && RecentKeys.end(now.rows()) == RecentKeys.end(view.rows())
                && StepMark.find(now.rows()).equals(StepMark.find(view.rows()));
          }
        },
        rows);
  }

  /** One thread's part in one step. A step does not outlast the turn that began it. */
  private final class Turn implements AutoCloseable {
    private final long before;
    private final long maxBytes;
    private @Nullable IndexStep step;
    private boolean began;
    private boolean large;

    Turn(long before, long maxBytes) {
      this.before = before;
      this.maxBytes = maxBytes;
    }

    /** Returns 1 if the step goes on, and otherwise 0. */
    long takeSlice(LogView view) {
      long slice = sliceBytes;
      if (step == null) {
        if (KeyIndex.covers(view, before)) {
          return 0;
        }
        if (inHand == null) {
          boolean whole = mustBeAtomic(view);
          inHand = begin(view, whole);
          slice = whole ? Long.MAX_VALUE : sliceBytes;
        }
        step = inHand;
        step.endWithin(maxBytes);
      } else if (!step.equals(inHand)) {
        return 0;
      }
      // A slice that fails has changed the step, and not the index.
      inHand = null;
      if (!step.isCurrent(view)) {
        return 0;
      }
      var rows = new RowBatch();
      boolean finished = step.takeSlice(view, before, slice, rows);
      if (!writeIfCurrent(view, rows) || finished) {
        return 0;
      }
      inHand = step;
      return 1;
    }

    /**
     * Recent keys are searched until the indexed offset has passed them. And below that level a
     * node may go back to a release that would misread rows which are ahead of that offset.
     */
    private boolean mustBeAtomic(LogView view) {
      return RecentKeys.end(view.rows()) > KeyIndex.indexedOffset(view.rows())
          || ReplicaState.progressOf(view.rows()).getLevel() < slicesFromLevel;
    }

    private IndexStep begin(LogView view, boolean whole) {
      began = true;
      large = !whole && KeyIndex.lagBytes(view) > sliceBytes && LARGE_STEPS.tryAcquire();
      long bound = large ? LARGE_STEP_BYTES : SMALL_STEP_BYTES;
      return new IndexStep(view, LARGE_STEP_KEYS, Math.min(maxBytes, bound));
    }

    @Override
    public void close() {
      if (began) {
        slices.lock();
        try {
          if (Objects.equals(step, inHand)) {
            inHand = null;
          }
        } finally {
          slices.unlock();
        }
      }
      if (large) {
        LARGE_STEPS.release();
      }
    }
  }
}
