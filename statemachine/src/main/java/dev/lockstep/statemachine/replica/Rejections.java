package dev.lockstep.statemachine.replica;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.wire.ApiException;

/** Refusals, which apply returns as values so that every replica gives the same answer. */
public final class Rejections {
  private Rejections() {}

  public static Verdict refuse(Reason reason, String message) {
    return refuse(ApiException.describe(reason, message));
  }

  public static Verdict refuse(ErrorDetail.Builder detail) {
    if (detail.getOutcome() == Outcome.OUTCOME_UNSPECIFIED) {
      detail.setOutcome(Outcome.OUTCOME_NOT_WRITTEN);
    }
    return Verdict.newBuilder().setRefusal(detail).build();
  }
}
