package dev.lockstep.client.errors;

/** A record was not acknowledged. Look at {@link #outcome} before sending it again. */
public sealed class WriteException extends LockstepException permits ConditionFailedException {
  private static final long serialVersionUID = 1L;

  private final Outcome outcome;

  public WriteException(Reason reason, Outcome outcome, String message) {
    super(reason, message);
    this.outcome = outcome;
  }

  public Outcome outcome() {
    return outcome;
  }
}
