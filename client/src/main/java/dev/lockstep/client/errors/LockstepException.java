package dev.lockstep.client.errors;

import java.util.Objects;

/** A call failed or was refused. The message names the cause and is safe to print. */
public class LockstepException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final Reason reason;

  public LockstepException(Reason reason, String message) {
    super(message);
    this.reason = reason;
  }

  public Reason reason() {
    return reason;
  }

  @Override
  public String getMessage() {
    return Objects.requireNonNull(super.getMessage());
  }

  /** Whether the same call may succeed later. The client has already retried to its timeout. */
  public boolean isRetriable() {
    return switch (reason) {
      case NO_LEADER,
          NOT_ENOUGH_REPLICAS,
          NODE_UNAVAILABLE,
          OVERLOADED,
          BUFFER_FULL,
          TRANSACTION_PENDING,
          TIMED_OUT ->
          true;
      default -> false;
    };
  }
}
