package dev.lockstep.statemachine.replica;

import com.google.protobuf.ByteString;

/** Where Raft entries already lie on disk, so that a row can point there instead of copying. */
public interface EntryStore {
  /** Bytes from within an entry. Hold a {@link Pin} from before the address was learned. */
  ByteString read(long address, int length);

  /** As {@link #read}, but bypassing any cache. */
  default ByteString readFromDisk(long address, int length) {
    return read(address, length);
  }

  /**
   * For one read of a consumer, whose bytes others may want too.
   *
   * @param lease is given the bytes that a result may be a view of
   */
  default Reader openReader(BatchLease lease) {
    return this::read;
  }

  /** Whether the node's file system lets reads bypass the page cache. */
  default boolean usesDirectIo() {
    return false;
  }

  /** The unit in which space is reclaimed. */
  int segmentOf(long address);

  /** Keeps every address that is valid now readable until the pin is closed. */
  Pin pin();

  /** See {@link #openReader}. It belongs to one thread, and closing it leaves its results valid. */
  interface Reader extends AutoCloseable {
    /** As {@link EntryStore#read}. */
    ByteString read(long address, int length);

    /** Whether what it has read so far makes {@link #readAhead} worthwhile. */
    default boolean wantsReadAhead() {
      return false;
    }

    /** Says that these bytes will be wanted next. It does not wait, and may do nothing. */
    default void readAhead(long address, int length) {}

    @Override
    default void close() {}
  }

  /** See {@link #pin}. */
  interface Pin extends AutoCloseable {
    @Override
    void close();
  }
}
