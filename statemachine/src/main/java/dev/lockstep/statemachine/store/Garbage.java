package dev.lockstep.statemachine.store;

import com.google.protobuf.ByteString;
import java.util.Comparator;

/** Dead bytes between two keys of a slot, which an idle RocksDB would keep for ever. */
record Garbage(ByteString from, ByteString to, long bytes) {
  static final Garbage NONE = new Garbage(ByteString.EMPTY, ByteString.EMPTY, 0);

  private static final long LEAST_BYTES = 64 << 10;

  /** While more keeps coming, as under steady retention, it is left to grow to this. */
  private static final long LEAST_BYTES_WHILE_GROWING = 1 << 30;

  Garbage plus(Garbage more) {
    if (bytes == 0 || more.bytes == 0) {
      return bytes == 0 ? more : this;
    }
    Comparator<ByteString> order = ByteString.unsignedLexicographicalComparator();
    return new Garbage(
        order.compare(from, more.from) < 0 ? from : more.from,
        order.compare(to, more.to) > 0 ? to : more.to,
        bytes + more.bytes);
  }

  boolean isRipe(boolean growing) {
    return bytes >= (growing ? LEAST_BYTES_WHILE_GROWING : LEAST_BYTES);
  }

  /** Compacting rewrites all that is stored between the keys, so a good part must be dead. */
  boolean isWorthRewriting(long storedBytes) {
    return 4 * bytes >= storedBytes;
  }
}
