package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import dev.lockstep.server.security.ByteRate;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** How calls are kept to their caller's rates. Only the node that the caller has called counts. */
final class Throttling {
  /** A call that waited longer might be given up by its caller, and would still hold its memory. */
  private static final Duration MAX_HOLD = Duration.ofSeconds(5);

  private Throttling() {}

  static ByteRate ofProduce(Session session) {
    return session.forwarded() ? ByteRate.UNLIMITED : session.quota().produceRate();
  }

  static ByteRate ofFetch(Session session) {
    return session.forwarded() ? ByteRate.UNLIMITED : session.quota().fetchRate();
  }

  /**
   * Holds a unary call, which has no other backpressure, until the caller's earlier bytes are paid
   * for.
   *
   * @param bytes charged at once, so that calls which wait together go one after another
   */
  static <R> CompletableFuture<R> inTurn(
      Session session, ByteRate rate, long bytes, Supplier<CompletableFuture<R>> work) {
    Duration delay = rate.delay();
    if (delay.compareTo(MAX_HOLD) > 0) {
      throw new ApiException(
          REASON_OVERLOADED,
          "Caller %s is over its quota of bytes a second. Retry in %s s, or raise it with `lockstep access quota`."
              .formatted(UserText.quote(session.caller().name()), delay.toSeconds()));
    }
    CompletableFuture<Boolean> turn = rate.whenPaid();
    rate.charge(bytes);
    return turn.isDone()
        ? work.get()
        : turn.thenComposeAsync(
            paid -> {
              session.caller().requireAnyRule();
              return work.get();
            },
            session.quota().threads());
  }
}
