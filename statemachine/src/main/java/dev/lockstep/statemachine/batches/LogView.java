package dev.lockstep.statemachine.batches;

import com.google.common.hash.Hasher;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.OpenRow;
import dev.lockstep.internal.state.Range;
import dev.lockstep.internal.state.Snapshot;
import dev.lockstep.internal.state.Sums;
import dev.lockstep.internal.state.TransactionTag;
import dev.lockstep.statemachine.replica.BatchLease;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.replica.ReplicaState;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.RowView;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A point-in-time view of a replica's rows, and of the journal bytes that they refer to. */
public final class LogView implements AutoCloseable {
  private static final int RANGES_PER_PAGE = 1024;

  private final Keyspace keyspace;
  private final EntryStore entries;
  private final EntryStore.Pin pin;
  private final RowView rows;
  private @Nullable LogHead head;

  public LogView(Keyspace keyspace, EntryStore entries) {
    this.keyspace = keyspace;
    this.entries = entries;
    pin = entries.pin();
    try {
      rows = keyspace.view();
    } catch (RuntimeException e) {
      pin.close();
      throw e;
    }
  }

  public RowView rows() {
    return rows;
  }

  public LogHead head() {
    if (head == null) {
      head =
          rows.find(Keys.of(BatchRows.HEAD), LogHead.parser()).orElse(LogHead.getDefaultInstance());
    }
    return head;
  }

  /** A cursor on the batch that holds the offset, or on the next. */
  public RowCursor batchesFrom(long offset) {
    return rows.from(BatchRows.BATCH, offset);
  }

  /** A cursor on the batches that end within the offsets, both included. */
  public RowCursor batchesEndingIn(long first, long last) {
    return rows.between(BatchRows.keyAt(first), BatchRows.keyAt(last + 1));
  }

  public Optional<BatchRow> batchFrom(long offset) {
    try (RowCursor batches = batchesFrom(offset)) {
      return batches.hasRow() ? Optional.of(batches.value(BatchRow.parser())) : Optional.empty();
    }
  }

  /** See {@link BatchRows#resolve}. */
  public BatchRow resolve(BatchRow row) {
    return BatchRows.resolve(row, entries::read);
  }

  /** See {@link EntryStore#openReader}. Close it before the view. */
  public EntryStore.Reader openReader(BatchLease lease) {
    return entries.openReader(lease);
  }

  public long stableOffset() {
    return BatchRows.stableOffset(head());
  }

  public boolean isAborted(BatchRow row) {
    return row.hasTransaction() && isAborted(row.getTransaction());
  }

  public boolean isAborted(TransactionTag tag) {
    return tag.getFirstOffset() < head().getAbortedEnd()
        && rows.get(Keys.of(BatchRows.ABORT, tag.getFirstOffset())) != null;
  }

  public boolean isOpen(TransactionTag tag) {
    return rows.find(Keys.of(BatchRows.OPEN, tag.getProducerId()), OpenRow.parser())
        .filter(open -> open.getFirstOffset() == tag.getFirstOffset())
        .isPresent();
  }

  /** The offset after the last batch that fails a test which all later batches pass. */
  public long firstOffsetWhere(Predicate<BatchRow> test) {
    long low = head().getStartOffset();
    long high = head().getEndOffset();
    while (low < high) {
      long middle = (low + high) >>> 1;
      Optional<BatchRow> row = batchFrom(middle);
      if (row.isEmpty()) {
        high = middle;
      } else if (test.test(row.get())) {
        high = Math.min(middle, row.get().getBaseOffset());
      } else {
        low = row.get().getLastOffset() + 1;
      }
    }
    return low;
  }

  /** The range that holds the offset, or the next. */
  public Optional<Range> rangeFrom(long offset) {
    return page(offset, 1).stream().findFirst();
  }

  /** That range and all later ones, read as they are needed. */
  public Stream<Range> rangesFrom(long offset) {
    return Stream.iterate(
            page(offset, RANGES_PER_PAGE),
            page -> !page.isEmpty(),
            page -> page(page.get(page.size() - 1).getLastOffset() + 1, RANGES_PER_PAGE))
        .flatMap(List::stream);
  }

  private List<Range> page(long offset, int max) {
    var page = new ArrayList<Range>();
    try (RowCursor closed = rows.from(BatchRows.RANGE, offset)) {
      for (; page.size() < max && closed.hasRow(); closed.next()) {
        page.add(closed.value(Range.parser()));
      }
    }
    Range open = head().getOpenRange();
    if (page.size() < max && head().hasOpenRange() && open.getLastOffset() >= offset) {
      page.add(open);
    }
    return page;
  }

  /**
   * Reads every byte stored within the range's offsets, from the disk where it is there.
   *
   * @throws DamagedStateException unless they add up to the range
   */
  public void readBack(Range range) {
    Sums found = Digests.NOTHING;
    try (RowCursor batches = batchesEndingIn(range.getFirstOffset(), range.getLastOffset())) {
      keyspace.readBack(
          BatchRows.keyAt(range.getFirstOffset()),
          BatchRows.keyAt(range.getLastOffset() + 1),
          entries.usesDirectIo(),
          bytes -> {});
      for (; batches.hasRow(); batches.next()) {
        BatchRow row = BatchRows.resolve(batches.value(BatchRow.parser()), entries::readFromDisk);
        if (row.getLastOffset() != Keys.number(batches.key())) {
          throw new DamagedBatchException(range, "are out of place");
        }
        found = Digests.plus(found, Digests.of(row));
      }
    } catch (DamagedBatchException e) {
      throw e;
    } catch (DamagedStateException e) {
      throw new DamagedBatchException(range, "cannot be read (" + e.getMessage() + ")");
    }
    if (!found.equals(range.getSums())) {
      throw new DamagedBatchException(range, "do not match the digest that was kept of them");
    }
  }

  /** Throws {@link DamagedStateException} unless the ranges add up to the head. */
  public void checkRangesAddUp() {
    Sums found = rangesFrom(0).map(Range::getSums).reduce(Digests.NOTHING, Digests::plus);
    if (!found.equals(head().getSums())) {
      throw new DamagedStateException("The digests of the ranges do not add up to the log's.");
    }
  }

  /** Its digest covers every replicated row; batches and ranges through the sums in the head. */
  public Snapshot snapshot() {
    Hasher hasher = Digests.hasher();
    hash(Keys.of(Keys.FIRST_REPLICATED), Keys.of(BatchRows.BATCH), hasher);
    hash(Keys.after(BatchRows.BATCH), Keys.of(BatchRows.RANGE), hasher);
    hash(Keys.after(BatchRows.RANGE), Keys.after(Keys.LAST_REPLICATED), hasher);
    return Snapshot.newBuilder()
        .setIndex(ReplicaState.progressOf(rows).getIndex())
        .setEndOffset(head().getEndOffset())
        .setDigest(hasher.hash().asLong())
        .build();
  }

  private void hash(byte[] from, byte[] to, Hasher hasher) {
    try (RowCursor row = rows.between(from, to)) {
      for (; row.hasRow(); row.next()) {
        byte[] key = row.key();
        byte[] value = row.value();
        hasher.putInt(key.length).putBytes(key).putInt(value.length).putBytes(value);
      }
    }
  }

  @Override
  public void close() {
    rows.close();
    pin.close();
  }
}
