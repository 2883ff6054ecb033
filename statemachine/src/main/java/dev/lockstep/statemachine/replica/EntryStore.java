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

  /** Whether the node's file system lets reads bypass the page cache. */
  default boolean usesDirectIo() {
    return false;
  }

  /** The unit in which space is reclaimed. */
  int segmentOf(long address);

  /** Keeps every address that is valid now readable until the pin is closed. */
  Pin pin();

  /** See {@link #pin}. */
  interface Pin extends AutoCloseable {
    @Override
    void close();
  }
}
