package dev.lockstep.statemachine.store;

import com.google.protobuf.ByteString;
import java.util.Comparator;

/** A key range with deleted bytes, which an idle RocksDB would never compact away. */
record GarbageRange(ByteString from, ByteString to, long bytes) {
  static final GarbageRange NONE = new GarbageRange(ByteString.EMPTY, ByteString.EMPTY, 0);

  private static final long MIN_BYTES = 64 << 10;

  /** While more keeps coming, as under steady retention, it is left to grow to this. */
  private static final long MIN_BYTES_WHILE_GROWING = 1 << 30;

  GarbageRange plus(GarbageRange more) {
    if (bytes == 0 || more.bytes == 0) {
      return bytes == 0 ? more : this;
    }
    Comparator<ByteString> order = ByteString.unsignedLexicographicalComparator();
    return new GarbageRange(
        order.compare(from, more.from) < 0 ? from : more.from,
        order.compare(to, more.to) > 0 ? to : more.to,
        bytes + more.bytes);
  }

  boolean isLargeEnough(boolean growing) {
    return bytes >= (growing ? MIN_BYTES_WHILE_GROWING : MIN_BYTES);
  }

  /** Compacting rewrites all that is stored between the keys, so a good part must be dead. */
  boolean isWorthRewriting(long storedBytes) {
    return 4 * bytes >= storedBytes;
  }
}
