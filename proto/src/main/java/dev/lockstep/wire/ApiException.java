package dev.lockstep.wire;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import java.util.EnumSet;
import java.util.Set;

/** A failure that the API has a {@link Reason} for. */
public final class ApiException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private static final Set<Reason> RETRIABLE =
      EnumSet.of(
          Reason.REASON_NOT_LEADER,
          Reason.REASON_NO_LEADER,
          Reason.REASON_NOT_ENOUGH_REPLICAS,
          Reason.REASON_NODE_UNAVAILABLE,
          Reason.REASON_TRANSACTION_PENDING,
          Reason.REASON_OVERLOADED);

  private final ErrorDetail detail;

  public ApiException(ErrorDetail detail) {
    // These are answers, not faults, and come in floods during a failover: no stack trace.
    super(detail.getMessage(), null, false, false);
    this.detail = detail;
  }

  public ApiException(Reason reason, String message) {
    this(describe(reason, message).build());
  }

  /** Starts a detail, for callers that have more to add to it. */
  public static ErrorDetail.Builder describe(Reason reason, String message) {
    return ErrorDetail.newBuilder()
        .setReason(reason)
        .setMessage(message)
        .setRetriable(RETRIABLE.contains(reason));
  }

  public ErrorDetail detail() {
    return detail;
  }

  public Reason reason() {
    return detail.getReason();
  }

  public ApiException withOutcome(Outcome outcome) {
    return new ApiException(detail.toBuilder().setOutcome(outcome).build());
  }
}
