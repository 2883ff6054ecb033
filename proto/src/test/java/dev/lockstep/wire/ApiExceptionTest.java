package dev.lockstep.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Reason;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import java.util.concurrent.ExecutionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ApiExceptionTest {
  @ParameterizedTest
  @CsvSource({
    "REASON_TOO_LARGE, INVALID_ARGUMENT, false",
    "REASON_UNKNOWN_TOPIC, NOT_FOUND, false",
    "REASON_TOPIC_EXISTS, ALREADY_EXISTS, false",
    "REASON_OFFSET_OUT_OF_RANGE, OUT_OF_RANGE, false",
    "REASON_NOT_LEADER, UNAVAILABLE, true",
    "REASON_OVERLOADED, RESOURCE_EXHAUSTED, true",
    "REASON_PRODUCER_EXPIRED, FAILED_PRECONDITION, false",
    "REASON_DAMAGED_DATA, DATA_LOSS, false",
    "REASON_INTERNAL, INTERNAL, false"
  })
  void reasonDecidesStatusAndWhetherToRetry(Reason reason, Status.Code code, boolean retriable) {
    var failure = new ApiException(reason, "Why.");

    assertThat(GrpcErrors.toGrpc(failure).getStatus().getCode()).isEqualTo(code);
    assertThat(GrpcErrors.toGrpc(failure).getStatus().getDescription()).isEqualTo("Why.");
    assertThat(failure.detail().getRetriable()).isEqualTo(retriable);
  }

  @Test
  void detailTravelsInTheTrailerAndInTheStandardStatus() throws Exception {
    var failure =
        new ApiException(Reason.REASON_NO_LEADER, "Why.").withOutcome(Outcome.OUTCOME_UNKNOWN);

    assertThat(failure.detail().getOutcome()).isEqualTo(Outcome.OUTCOME_UNKNOWN);
    assertThat(GrpcErrors.detailOf(failure)).contains(failure.detail());
    assertThat(GrpcErrors.detailOf(new ExecutionException(GrpcErrors.toGrpc(failure))))
        .contains(failure.detail());
    assertThat(
            StatusProto.fromThrowable(GrpcErrors.toGrpc(failure))
                .getDetails(0)
                .unpack(ErrorDetail.class))
        .isEqualTo(failure.detail());
  }

  @Test
  void failureOfGrpcItselfHasNoDetail() {
    assertThat(GrpcErrors.detailOf(Status.UNAVAILABLE.asException())).isEmpty();
    assertThat(GrpcErrors.detailOf(Status.UNAVAILABLE.asException(new Metadata()))).isEmpty();
  }
}
