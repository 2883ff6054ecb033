package dev.lockstep.server.listener.grpc.admission;

import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.wire.Limits;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.Set;

/**
 * How long a call that came without a deadline may go unanswered, counted from the last byte of its
 * request. Streams have heartbeats and keepalive in its place, once their request has arrived.
 */
public record CallDeadline(Duration ordinary) {
  /** These take as long as there is data to read. */
  private static final Set<String> LONG_CALLS =
      Set.of(
          AdminGrpc.getVerifyMethod().getFullMethodName(),
          AdminGrpc.getRecoverMethod().getFullMethodName());

  private static final Duration OF_LONG_CALLS = Duration.ofDays(1);

  /** Longer than a long poll, and than the few writes that any one call makes. */
  public static CallDeadline forRequestTimeout(Duration requestTimeout) {
    return new CallDeadline(
        requestTimeout.multipliedBy(3).plusMillis(2L * Limits.MAX_FETCH_WAIT_MILLIS));
  }

  public Duration ofAnswerTo(MethodDescriptor<?, ?> method) {
    return LONG_CALLS.contains(method.getFullMethodName()) ? OF_LONG_CALLS : ordinary;
  }
}
