package dev.lockstep.client.routing;

import com.google.common.base.Enums;
import com.google.common.base.Joiner;
import com.google.common.base.Throwables;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.GrpcErrors;
import dev.lockstep.wire.UserText;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns what went wrong on the wire into the client's exceptions. */
public final class ErrorTranslator {
  private ErrorTranslator() {}

  /** What a node said. */
  public static LockstepException of(ErrorDetail detail) {
    String name = detail.getReason().name().replace("REASON_", "");
    Reason fallback = detail.getRetriable() ? Reason.NODE_UNAVAILABLE : Reason.INTERNAL;
    // The client follows leaders, so to its caller a wrong one is the same as none.
    Reason reason =
        name.equals("NOT_LEADER")
            ? Reason.NO_LEADER
            : Enums.getIfPresent(Reason.class, name).or(fallback);
    return new LockstepException(reason, detail.getMessage());
  }

  /** Why a call ended, whether the node said so or gRPC did. */
  public static LockstepException of(NodeConnection node, Throwable failure) {
    return GrpcErrors.detailOf(failure)
        .map(ErrorTranslator::of)
        .orElseGet(() -> ofTransport(node, failure));
  }

  private static LockstepException ofTransport(NodeConnection node, Throwable failure) {
    Status status = Status.fromThrowable(failure);
    Status.Code code = status.getCode();
    if (lacksTheCall(status)) {
      return new LockstepException(
          Reason.UPGRADE_NEEDED,
          "The node at %s runs an earlier release, which lacks this call. Upgrade it first."
              .formatted(node));
    }
    if (code == Status.Code.DEADLINE_EXCEEDED) {
      return noResponse(node);
    }
    String cause = String.valueOf(Throwables.getRootCause(failure).getMessage());
    if (cause.contains("was not SETTINGS") || cause.contains("Failed ALPN")) {
      return new LockstepException(
          Reason.NODE_UNAVAILABLE,
          node + " does not speak gRPC. Use the address that a node has in --listen.");
    }
    return new LockstepException(
        code == Status.Code.RESOURCE_EXHAUSTED ? Reason.TOO_LARGE : Reason.NODE_UNAVAILABLE,
        "The call to %s failed: %s.".formatted(node, UserText.quote(cause)));
  }

  /** Every release gives routes. What does not is no node, and another address may lead to one. */
  private static boolean lacksTheCall(Status status) {
    String description = String.valueOf(status.getDescription());
    return status.getCode() == Status.Code.UNIMPLEMENTED
        && description.startsWith("Method not found")
        && !description.endsWith(LogGrpc.getGetRoutesMethod().getFullMethodName());
  }

  /**
   * Whether to go on after a stream's refusal. A node that does not know a partition may just be
   * behind: the routes tell whether the topic is really gone.
   */
  public static boolean isTransient(LockstepException refusal) {
    return switch (refusal.reason()) {
      case UNKNOWN_TOPIC, UNKNOWN_PARTITION, UNKNOWN_REPLICA -> true;
      default -> refusal.isRetriable();
    };
  }

  /** Whether the cluster has denied this caller, which no other node would do differently. */
  public static boolean isAccessDenied(LockstepException failure) {
    return failure.reason() == Reason.UNAUTHENTICATED
        || failure.reason() == Reason.PERMISSION_DENIED;
  }

  public static LockstepException noResponse(NodeConnection node) {
    return noResponse(List.of(node));
  }

  static LockstepException noResponse(List<NodeConnection> nodes) {
    return new LockstepException(
        Reason.NODE_UNAVAILABLE, Joiner.on(", ").join(nodes) + " did not answer in time.");
  }

  /** Says that the time ran out, and keeps the last cause. */
  public static LockstepException timedOut(Duration timeout, LockstepException last) {
    long millis = timeout.toMillis();
    String waited = millis % 1000 == 0 ? millis / 1000 + " s" : millis + " ms";
    return new LockstepException(
        last.reason(), "Gave up after %s. %s".formatted(waited, last.getMessage()));
  }

  /** Says what the failure has prevented. The task completes "Cannot ...". */
  public static LockstepException cannot(String task, LockstepException cause) {
    return new LockstepException(cause.reason(), "Cannot " + task + ". " + cause.getMessage());
  }

  /** Says why there is no leader, and adds the last failure unless that would say it again. */
  static LockstepException noLeader(String why, @Nullable LockstepException last) {
    return new LockstepException(
        Reason.NO_LEADER,
        last == null || last.reason() == Reason.NO_LEADER ? why : why + " " + last.getMessage());
  }

  public static LockstepException deleted(String topic) {
    return new LockstepException(
        Reason.UNKNOWN_TOPIC, "The topic " + UserText.quote(topic) + " was deleted.");
  }

  /** For a name or a number that the caller chose, checked as a node would. */
  public static void checkArgument(Runnable check) {
    try {
      check.run();
    } catch (ApiException refusal) {
      throw new IllegalArgumentException(refusal.getMessage(), refusal);
    }
  }

  public static LockstepException closed(String what) {
    return new LockstepException(Reason.CLOSED, "The " + what + " was closed.");
  }

  /** Sets the calling thread's interrupt flag again. */
  public static LockstepException interrupted() {
    Thread.currentThread().interrupt();
    return new LockstepException(Reason.INTERRUPTED, "The thread was interrupted while it waited.");
  }
}
