package dev.lockstep.server.broker;

import dev.lockstep.wire.Coordination;
import java.time.Duration;

/** The timeouts and leases that callers choose. */
final class Timeouts {
  private Timeouts() {}

  /** The default for 0; otherwise it must lie within the limits. */
  static int checkedMs(String field, int given, Duration usual, Duration most) {
    if (given != 0 && (given < Coordination.MIN_TIMEOUT.toMillis() || given > most.toMillis())) {
      throw ApiErrors.invalid(
          "%s must be from %s to %s, but is %s."
              .formatted(field, Coordination.MIN_TIMEOUT.toMillis(), most.toMillis(), given));
    }
    return given == 0 ? (int) usual.toMillis() : given;
  }
}
