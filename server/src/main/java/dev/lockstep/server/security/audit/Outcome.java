package dev.lockstep.server.security.audit;

import com.google.common.base.Ascii;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.ApiException;
import org.jspecify.annotations.Nullable;

/** What came of a call. */
enum Outcome {
  CHANGED,
  UNKNOWN,
  FAILED,
  REFUSED,
  SIGN_IN_FAILED,
  SIGNED_IN,
  SIGNED_OUT;

  /** In doubt it is unknown, since only that is kept as long as a change. */
  static Outcome ofChange(@Nullable Throwable failure) {
    if (failure == null) {
      return CHANGED;
    }
    if (!(Futures.cause(failure) instanceof ApiException error)) {
      return UNKNOWN;
    }
    boolean certain =
        switch (error.detail().getOutcome()) {
          case OUTCOME_NOT_WRITTEN -> true;
          case OUTCOME_UNSPECIFIED ->
              error.reason() == Reason.REASON_NOT_LEADER
                  || !(error.detail().getRetriable() || error.reason() == Reason.REASON_INTERNAL);
          default -> false;
        };
    return certain ? FAILED : UNKNOWN;
  }

  @Override
  public String toString() {
    return Ascii.toLowerCase(name()).replace('_', '-');
  }
}
