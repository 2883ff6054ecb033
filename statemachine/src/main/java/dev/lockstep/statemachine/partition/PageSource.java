package dev.lockstep.statemachine.partition;

import dev.lockstep.api.v1.BlockingTransaction;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.internal.state.LogHead;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.IntFunction;

/** A partition at one point in time, as far as reading a page needs it. */
public interface PageSource extends AutoCloseable {
  LogHead head();

  long endOffset();

  /**
   * See {@link LogReader#read(long, int)}. Payloads may be views of the buffers, which must outlive
   * the page's use.
   */
  LogReader.Page read(
      long offset, int maxBytes, boolean knowsKafka, IntFunction<ByteBuffer> buffers);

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
