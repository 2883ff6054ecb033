package dev.lockstep.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.protobuf.Any;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import java.io.IOException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.TestInfo;

/**
 * One cluster for all the tests of a class, its nested ones included. A test that stops a node
 * starts it again.
 */
public abstract class OnThreeNodes {
  protected static LocalCluster cluster;
  private static int topics;

  @BeforeAll
  static void startCluster(TestInfo test) {
    if (!isNested(test)) {
      cluster = LocalCluster.started(3);
    }
  }

  @AfterAll
  static void stopCluster(TestInfo test) throws IOException {
    if (!isNested(test)) {
      cluster.close();
    }
  }

  private static boolean isNested(TestInfo test) {
    return test.getTestClass().orElseThrow().isAnnotationPresent(Nested.class);
  }

  protected static String newTopic(int partitions) {
    String topic = "topic-" + ++topics;
    cluster.createTopic(topic, partitions, 3);
    return topic;
  }

  /** The call must fail with the code, and carry the same detail in both of its forms. */
  protected static ErrorDetail assertRefused(
      Status.Code code, Reason reason, ThrowingCallable call) {
    Throwable failure = catchThrowable(call);
    assertThat(failure).as("the call's failure").isNotNull();
    ErrorDetail detail =
        GrpcErrors.detailOf(failure).orElseThrow(() -> new AssertionError(failure));
    assertThat(detail.getReason()).as(detail.getMessage()).isEqualTo(reason);
    assertThat(Status.fromThrowable(failure).getCode()).isEqualTo(code);
    assertThat(StatusProto.fromThrowable(failure).getDetailsList())
        .containsExactly(Any.pack(detail));
    return detail;
  }
}
