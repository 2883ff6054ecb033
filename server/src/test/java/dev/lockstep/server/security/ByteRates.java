package dev.lockstep.server.security;

import com.google.common.base.Ticker;
import java.util.function.LongSupplier;

/** Rates for the tests of other packages. */
public final class ByteRates {
  private ByteRates() {}

  public static ByteRate of(LongSupplier limit, LongSupplier nanos) {
    return new ByteRate(
        limit,
        seconds -> {},
        new Ticker() {
          @Override
          public long read() {
            return nanos.getAsLong();
          }
        });
  }
}
