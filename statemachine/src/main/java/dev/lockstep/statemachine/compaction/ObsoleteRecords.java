package dev.lockstep.statemachine.compaction;

import com.google.common.math.LongMath;
import dev.lockstep.internal.state.Offsets;
import dev.lockstep.internal.state.Round;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.RowView;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.LongStream;

/**
 * The records that a round removes, a window of offsets at a time. They are recorded as they are
 * superseded, so a round looks up no key, and visits only the batches that it changes.
 *
 * <p>A row's key is the window, and then the last offset of the batch that made them obsolete: the
 * one with the later record, the tombstone or the aborted record. A round's limits fall between
 * batches.
 */
final class ObsoleteRecords {
  private static final char SUPERSEDED = 'O';
  private static final char TOMBSTONES = 'T';
  private static final int WINDOW_OFFSETS = 4096;

  /**
   * The obsolete records of one window.
   *
   * @param offsets counted from {@code first}
   * @param rows the keys of the rows that listed them
   */
  record Window(long first, BitSet offsets, List<byte[]> rows) {
    long end() {
      return first + WINDOW_OFFSETS;
    }

    LongStream between(long from, long before) {
      return offsets.stream().mapToLong(bit -> first + bit).filter(o -> o >= from && o < before);
    }
  }

  private ObsoleteRecords() {}

  /** The first window that has rows and reaches beyond the offset. It may contain no offset. */
  static Optional<Window> windowFrom(RowView view, Round round, long offset) {
    try (RowCursor superseded = rowsBetween(view, SUPERSEDED, offset, round.getLimit());
        RowCursor tombstones = rowsBetween(view, TOMBSTONES, offset, round.getPurgeBefore())) {
      long number = Math.min(windowOf(superseded), windowOf(tombstones));
      if (number == Long.MAX_VALUE) {
        return Optional.empty();
      }
      var window = new Window(number * WINDOW_OFFSETS, new BitSet(), new ArrayList<>());
      collect(superseded, round.getLimit(), window);
      collect(tombstones, round.getPurgeBefore(), window);
      return Optional.of(window);
    }
  }

  private static RowCursor rowsBetween(RowView view, char kind, long from, long before) {
    long end = LongMath.divide(before, WINDOW_OFFSETS, RoundingMode.CEILING);
    long first = from < before ? from / WINDOW_OFFSETS : end;
    return view.between(Keys.of(kind, first), Keys.of(kind, end));
  }

  private static long windowOf(RowCursor rows) {
    return rows.hasRow() ? Keys.number(rows.key()) : Long.MAX_VALUE;
  }

  private static void collect(RowCursor rows, long causedBefore, Window window) {
    for (; rows.hasRow(); rows.next()) {
      byte[] key = rows.key();
      if (Keys.number(key) * WINDOW_OFFSETS != window.first()
          || Keys.secondNumber(key) >= causedBefore) {
        return;
      }
      Offsets named = rows.value(Offsets.parser());
      for (int i = 0; i < named.getOffsetsCount(); i++) {
        window.offsets().set(named.getOffsets(i));
      }
      window.rows().add(key);
    }
  }

  /** Deletes the rows of a window that a round has passed. */
  static void forget(Window window, RowBatch rows) {
    for (byte[] key : window.rows()) {
      rows.delete(key);
    }
    long bytes = 32L * window.rows().size() + 2L * window.offsets().cardinality();
    rows.frees(Keys.of(SUPERSEDED), Keys.after(TOMBSTONES), bytes);
  }

  static void clearBefore(long offset, RowBatch rows) {
    for (char kind : new char[] {SUPERSEDED, TOMBSTONES}) {
      rows.deleteRange(Keys.of(kind), Keys.of(kind, offset / WINDOW_OFFSETS));
    }
  }

  /** Makes the rows for one whole batch after another. */
  static final class Writer {
    private final RowView view;
    private final long writtenBefore;
    private LongStream.Builder superseded = LongStream.builder();
    private LongStream.Builder tombstones = LongStream.builder();

    /** Batches below {@code writtenBefore} may have rows already, whose offsets are kept. */
    Writer(RowView view, long writtenBefore) {
      this.view = view;
      this.writtenBefore = writtenBefore;
    }

    /** The record is superseded by one of the batch, or is an aborted one in it. */
    void superseded(long offset) {
      superseded.add(offset);
    }

    void tombstone(long offset) {
      tombstones.add(offset);
    }

    void endBatch(long lastOffset, RowBatch rows) {
      put(SUPERSEDED, superseded.build().toArray(), lastOffset, rows);
      put(TOMBSTONES, tombstones.build().toArray(), lastOffset, rows);
      superseded = LongStream.builder();
      tombstones = LongStream.builder();
    }

    private void put(char kind, long[] offsets, long batch, RowBatch rows) {
      Arrays.sort(offsets);
      for (int next = 0; next < offsets.length; ) {
        long window = offsets[next] / WINDOW_OFFSETS;
        byte[] key = Keys.of(kind, window, batch);
        Offsets.Builder row = Offsets.newBuilder();
        for (; next < offsets.length && offsets[next] / WINDOW_OFFSETS == window; next++) {
          row.addOffsets((int) (offsets[next] % WINDOW_OFFSETS));
        }
        if (batch < writtenBefore) {
          view.find(key, Offsets.parser()).ifPresent(earlier -> keep(earlier, row));
        }
        rows.put(key, row.build());
      }
    }

    private static void keep(Offsets earlier, Offsets.Builder row) {
      var all = new TreeSet<>(row.getOffsetsList());
      all.addAll(earlier.getOffsetsList());
      row.clearOffsets().addAllOffsets(all);
    }
  }
}
