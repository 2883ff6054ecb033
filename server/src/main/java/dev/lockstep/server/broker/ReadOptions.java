package dev.lockstep.server.broker;

import dev.lockstep.api.v1.Isolation;
import dev.lockstep.server.security.ByteRate;
import dev.lockstep.wire.Limits;

/**
 * How records are read.
 *
 * @param maxBytes for one page of one partition; 0 for the default
 * @param encoded whether to give batches as they are stored, or decoded records
 * @param knowsKafka whether Kafka's batches may be among those, and need no conversion
 */
public record ReadOptions(int maxBytes, boolean encoded, Isolation isolation, boolean knowsKafka) {
  public ReadOptions(int maxBytes, boolean encoded, Isolation isolation) {
    this(maxBytes, encoded, isolation, /* knowsKafka= */ false);
  }

  /** With {@code maxBytes} from 1 to its limit. */
  ReadOptions checked() {
    check(isolation);
    if (maxBytes < 0) {
      throw ApiErrors.invalid("max_bytes cannot be negative.");
    }
    int bytes =
        maxBytes == 0 ? Limits.DEFAULT_FETCH_BYTES : Math.min(maxBytes, Limits.MAX_FETCH_BYTES);
    return new ReadOptions(bytes, encoded, isolation, knowsKafka);
  }

  /** Call once it is {@link #checked}. */
  ReadOptions within(ByteRate rate) {
    return rate.isLimited()
        ? new ReadOptions(rate.cap(maxBytes), encoded, isolation, knowsKafka)
        : this;
  }

  static void check(Isolation isolation) {
    if (isolation == Isolation.UNRECOGNIZED) {
      throw ApiErrors.invalid("isolation must be ISOLATION_COMMITTED or ISOLATION_UNCOMMITTED.");
    }
  }
}
