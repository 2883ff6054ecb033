package dev.lockstep.client.telemetry;

import dev.lockstep.client.errors.LockstepException;

/** Names a failure with one of few words, as a tag or an attribute needs. */
final class ErrorType {
  private ErrorType() {}

  static String of(Throwable failure) {
    return failure instanceof LockstepException known
        ? known.reason().name()
        : failure.getClass().getName();
  }
}
