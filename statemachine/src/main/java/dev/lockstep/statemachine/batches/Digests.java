package dev.lockstep.statemachine.batches;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Sums;

/**
 * The arithmetic of {@link Sums}. A digest is the sum of its batches' hashes, so it follows
 * appends, rewrites and deletions without anything being read again.
 */
public final class Digests {
  public static final Sums NOTHING = Sums.getDefaultInstance();

  private Digests() {}

  /**
   * The hash covers all of the row but where its bytes are. The bytes count by their length and the
   * checksum that the leader computed, which is why an append hashes no payload.
   */
  public static Sums of(BatchRow row) {
    int bytes = BatchRows.payloadBytes(row);
    byte[] description = row.toBuilder().clearLocation().build().toByteArray();
    return Sums.newBuilder()
        .setDigest(hasher().putBytes(description).putInt(bytes).hash().asLong())
        .setBatches(1)
        .setRecords(row.getHeader().getRecordCount())
        .setBytes(bytes)
        .setUncompressedBytes(row.getHeader().getUncompressedBytes())
        .build();
  }

  public static Sums plus(Sums sums, Sums more) {
    return combine(sums, more, 1);
  }

  public static Sums minus(Sums sums, Sums less) {
    return combine(sums, less, -1);
  }

  private static Sums combine(Sums sums, Sums other, int sign) {
    return Sums.newBuilder()
        .setDigest(sums.getDigest() + sign * other.getDigest())
        .setBatches(sums.getBatches() + sign * other.getBatches())
        .setRecords(sums.getRecords() + sign * other.getRecords())
        .setBytes(sums.getBytes() + sign * other.getBytes())
        .setUncompressedBytes(sums.getUncompressedBytes() + sign * other.getUncompressedBytes())
        .build();
  }

  static Hasher hasher() {
    return Hashing.murmur3_128().newHasher();
  }
}
