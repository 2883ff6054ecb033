package dev.lockstep.server.broker;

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
public final class ApiErrors {
  private static final Logger LOG = LoggerFactory.getLogger(ApiErrors.class);

  private ApiErrors() {}

  static ApiException invalid(String message) {
    return new ApiException(Reason.REASON_INVALID_REQUEST, message);
  }

  static void checkLimit(String what, long size, long limit) {
    if (size > limit) {
      throw tooLarge(what, size, limit);
    }
  }

  static ApiException tooLarge(String what, long size, long limit) {
    return new ApiException(
        Reason.REASON_TOO_LARGE, "%s is %s, but the limit is %s.".formatted(what, size, limit));
  }

  static ApiException overloaded(String what) {
    return new ApiException(
        Reason.REASON_OVERLOADED, "The node has too many " + what + " in flight. Retry.");
  }

  static ApiException unreachable(String node, String reason) {
    return new ApiException(
        Reason.REASON_NODE_UNAVAILABLE, "The call is for node " + node + ", but " + reason + ".");
  }

  static ApiException badPageToken() {
    return invalid("page_token must be empty, or the next_page_token of an answer.");
  }

  /** Logs a failure that is no refusal, and does not tell the caller its cause. */
  public static ApiException of(Throwable failure) {
    Throwable cause = Futures.cause(failure);
    if (cause instanceof ApiException known) {
      return known;
    }
    if (cause instanceof Relay.NoAnswerException lost) {
      return unreachable(lost.node(), "no answer came (" + lost.getMessage() + ")");
    }
    if (cause instanceof StateClosedException) {
      return new ApiException(Reason.REASON_NODE_UNAVAILABLE, "The replica has just closed.");
    }
    LOG.error("A call failed", cause);
    return new ApiException(Reason.REASON_INTERNAL, "The node failed the call. Its log says why.");
  }

  /** Whatever proposes a write states its outcome, so a refusal without one came first. */
  static ApiException ofWrite(Throwable failure) {
    ApiException error = of(failure);
    if (error.detail().getOutcome() != OUTCOME_UNSPECIFIED) {
      return error;
    }
    boolean foreseen = Futures.cause(failure) instanceof ApiException;
    return error.withOutcome(foreseen ? OUTCOME_NOT_WRITTEN : OUTCOME_UNKNOWN);
  }
}
