package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_CLUSTER;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.statemachine.access.ProducerIdOwner;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalInt;

/** The principal of a call. Each question is answered from the access rules as they are then. */
public interface Caller {
  /** Under which its quota is kept, and its calls are forwarded. It is printable ASCII. */
  String name();

  boolean may(Right right, ResourceKind kind, String resource);

  /** Whether it has the right on any resource of the kind. */
  boolean mayAnywhere(Right right, ResourceKind kind);

  /** What its producer ids end in; empty where callers are not told apart. */
  OptionalInt number();

  /** Throws if its token has been revoked or has expired, or it has no rule at all. */
  void requireAnyRule();

  /** Throws if its token has been revoked or has expired. */
  default void requireValidToken() {}

  /** When its token will no longer do. */
  default Optional<Instant> expiry() {
    return Optional.empty();
  }

  /** Whether it may learn that the resource exists, and how it is. */
  default boolean mayDescribe(ResourceKind kind, String resource) {
    return may(RIGHT_READ, kind, resource)
        || may(RIGHT_WRITE, kind, resource)
        || may(RIGHT_READ, RESOURCE_KIND_CLUSTER, "");
  }

  default void require(Right right, ResourceKind kind, String resource) {
    if (!may(right, kind, resource)) {
      throw denied(
          "lacks the right "
              + AccessRules.nameOf(right)
              + " on "
              + AccessRules.describe(kind, resource));
    }
  }

  default void requireDescribe(ResourceKind kind, String resource) {
    if (!mayDescribe(kind, resource)) {
      throw denied("has no right on " + AccessRules.describe(kind, resource));
    }
  }

  /** An id that no cluster issues is left for the call to refuse as invalid. */
  default void requireOwnership(long producerId) {
    OptionalInt own = number();
    if (own.isPresent()
        && producerId > 0
        && ProducerIdOwner.ownerOf(producerId) != own.getAsInt()) {
      throw new ApiException(
          REASON_PERMISSION_DENIED,
          "The producer id %s was not issued to caller %s. Register one of its own."
              .formatted(producerId, UserText.quote(name())));
    }
  }

  default ApiException denied(String predicate) {
    return new ApiException(
        REASON_PERMISSION_DENIED,
        "Caller %s %s. An administrator can change that with `lockstep access grant`."
            .formatted(UserText.quote(name()), predicate));
  }
}
