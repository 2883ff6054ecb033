package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Outcome.OUTCOME_UNSPECIFIED;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.wire.ApiException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns whatever went wrong into the API's terms. */
final class Errors {
  private static final Logger LOG = LoggerFactory.getLogger(Errors.class);

  private Errors() {}

  static ApiException invalid(String message) {
    return new ApiException(Reason.REASON_INVALID_REQUEST, message);
  }

  static ApiException tooLarge(String what, long size, long limit) {
    return new ApiException(
        Reason.REASON_TOO_LARGE, "%s is %s, but the limit is %s.".formatted(what, size, limit));
  }

  static ApiException ofRead(Throwable failure) {
    Throwable cause = Futures.cause(failure);
    if (cause instanceof ApiException known) {
      return known;
    }
    if (cause instanceof StateClosedException) {
      return new ApiException(Reason.REASON_NODE_UNAVAILABLE, "The replica has just closed.");
    }
    LOG.error("A call failed", cause);
    return new ApiException(Reason.REASON_INTERNAL, "The node failed the call. Its log says why.");
  }

  /**
   * Whatever proposes or forwards a write states its outcome, so a refusal without one came first.
   */
  static ApiException ofWrite(Throwable failure) {
    ApiException error = ofRead(failure);
    if (error.detail().getOutcome() != OUTCOME_UNSPECIFIED) {
      return error;
    }
    boolean foreseen = Futures.cause(failure) instanceof ApiException;
    return error.withOutcome(foreseen ? OUTCOME_NOT_WRITTEN : OUTCOME_UNKNOWN);
  }
}
