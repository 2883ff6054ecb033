package dev.lockstep.statemachine.partition;

import dev.lockstep.api.v1.BlockingTransaction;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.statemachine.replica.BatchLease;
import java.util.Optional;

/** A partition at one point in time, as far as reading a page needs it. */
public interface PageSource extends AutoCloseable {
  LogHead head();

  long endOffset();

  /**
   * See {@link LogReader#read(long, int)}. Payloads may be borrowed, so the lease must outlive the
   * page's use.
   */
  LogReader.Page read(long offset, int maxBytes, boolean knowsKafka, BatchLease lease);

  /** The open transaction that keeps a read from going on at the offset. */
  Optional<BlockingTransaction> blockingTransaction(long offset);

  default long startOffset() {
    return head().getStartOffset();
  }

  default Cursor cursorAt(long offset) {
    return LogReader.cursorAt(offset, head());
  }

  /**
   * Whether a tombstone was purged that the reader has not read, and that may supersede a record
   * that it has read. What tombstones below its cursor superseded was gone before it began.
   */
  default boolean mayHaveMissedDelete(long offset, Cursor cursor) {
    return head().getCleaning().getPurgedEnd() > Math.max(offset, cursor.getCleanedOffset());
  }

  @Override
  void close();
}
