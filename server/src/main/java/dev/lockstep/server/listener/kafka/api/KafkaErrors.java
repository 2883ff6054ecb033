package dev.lockstep.server.listener.kafka.api;

import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_DAMAGED_DATA;
import static dev.lockstep.api.v1.Reason.REASON_INTERNAL;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_KEY_REQUIRED;
import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_CONFLICT;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;
import static dev.lockstep.api.v1.Reason.REASON_RESYNC_REQUIRED;
import static dev.lockstep.api.v1.Reason.REASON_SEQUENCE_TOO_OLD;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_PARTITION;
import static dev.lockstep.api.v1.Reason.REASON_UNSPECIFIED;
import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.broker.ApiErrors;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import org.apache.kafka.common.protocol.Errors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Chooses Kafka's error code for a failure of the broker, by what its clients do with each. */
final class KafkaErrors {
  private static final Logger LOG = LoggerFactory.getLogger(KafkaErrors.class);
  private static final TokenBucket WARNINGS = new TokenBucket(10, Duration.ofSeconds(10));

  /** What a request is about. */
  enum Scope {
    PRODUCE(
        Errors.TOPIC_AUTHORIZATION_FAILED,
        Errors.NOT_LEADER_OR_FOLLOWER,
        Errors.NOT_ENOUGH_REPLICAS),
    /** Any other call at a partition's leader. */
    PARTITION(
        Errors.TOPIC_AUTHORIZATION_FAILED,
        Errors.NOT_LEADER_OR_FOLLOWER,
        Errors.NOT_LEADER_OR_FOLLOWER),
    GROUP(
        Errors.GROUP_AUTHORIZATION_FAILED,
        Errors.NOT_COORDINATOR,
        Errors.COORDINATOR_NOT_AVAILABLE),
    TRANSACTION(
        Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
        Errors.NOT_COORDINATOR,
        Errors.COORDINATOR_NOT_AVAILABLE),
    /**
     * A list of what this node coordinates. Clients retry it at the same node for this one error.
     */
    LISTING(
        Errors.CLUSTER_AUTHORIZATION_FAILED,
        Errors.COORDINATOR_LOAD_IN_PROGRESS,
        Errors.COORDINATOR_LOAD_IN_PROGRESS),
    /** A change of a topic, at the controller. */
    TOPIC(Errors.TOPIC_AUTHORIZATION_FAILED, Errors.NOT_CONTROLLER, Errors.REQUEST_TIMED_OUT),
    CLUSTER(Errors.CLUSTER_AUTHORIZATION_FAILED, Errors.NOT_CONTROLLER, Errors.REQUEST_TIMED_OUT);

    private final Errors denied;
    private final Errors elsewhere;
    private final Errors later;

    Scope(Errors denied, Errors elsewhere, Errors later) {
      this.denied = denied;
      this.elsewhere = elsewhere;
      this.later = later;
    }
  }

  private KafkaErrors() {}

  /** A handler may also fail with one of Kafka's own exceptions. */
  static Errors of(Throwable failure, Scope scope) {
    Throwable cause = Futures.cause(failure);
    if (cause instanceof org.apache.kafka.common.errors.ApiException) {
      return Errors.forException(cause);
    }
    ApiException refusal = ApiErrors.of(cause);
    // The outcome comes first: librdkafka reports NOT_LEADER as "not persisted".
    if (scope == Scope.PRODUCE && refusal.detail().getOutcome() == OUTCOME_UNKNOWN) {
      return Errors.REQUEST_TIMED_OUT;
    }
    boolean atCoordinator = scope == Scope.GROUP || scope == Scope.TRANSACTION;
    if (atCoordinator
        && (refusal.reason() == REASON_TOO_LARGE || refusal.reason() == REASON_INVALID_REQUEST)
        && WARNINGS.tryTake()) {
      LOG.warn(
          "A Kafka client is refused, by an answer that has no room for the cause: {}",
          refusal.getMessage());
    }
    return of(refusal.reason(), scope, atCoordinator);
  }

  private static Errors of(Reason reason, Scope scope, boolean atCoordinator) {
    boolean produce = scope == Scope.PRODUCE;
    return switch (reason) {
      case REASON_NOT_LEADER, REASON_NO_LEADER -> scope.elsewhere;
      case REASON_NODE_UNAVAILABLE -> produce ? scope.elsewhere : scope.later;
      case REASON_NOT_ENOUGH_REPLICAS,
          REASON_OVERLOADED,
          REASON_UPGRADE_NEEDED,
          REASON_RESTORE_UNFINISHED ->
          scope.later;
      case REASON_TRANSACTION_PENDING ->
          scope == Scope.TRANSACTION ? Errors.CONCURRENT_TRANSACTIONS : scope.later;
      case REASON_DISK_FULL, REASON_DAMAGED_DATA ->
          atCoordinator ? scope.later : Errors.KAFKA_STORAGE_ERROR;
      case REASON_PERMISSION_DENIED -> scope.denied;
      // The token has lapsed during the request. The client may have a new one for its retry.
      case REASON_UNAUTHENTICATED -> scope.later;
      case REASON_UNKNOWN_TOPIC, REASON_UNKNOWN_PARTITION -> Errors.UNKNOWN_TOPIC_OR_PARTITION;
      case REASON_INVALID_REQUEST -> produce ? Errors.INVALID_RECORD : Errors.INVALID_REQUEST;
      case REASON_TOO_LARGE -> produce ? Errors.MESSAGE_TOO_LARGE : Errors.POLICY_VIOLATION;
      case REASON_MALFORMED_BATCH, REASON_KEY_REQUIRED -> Errors.INVALID_RECORD;
      case REASON_WRONG_CHECKSUM -> Errors.CORRUPT_MESSAGE;
      case REASON_OFFSET_OUT_OF_RANGE -> Errors.OFFSET_OUT_OF_RANGE;
      case REASON_OUT_OF_ORDER_SEQUENCE, REASON_SEQUENCE_TOO_OLD ->
          Errors.OUT_OF_ORDER_SEQUENCE_NUMBER;
      case REASON_PRODUCER_FENCED, REASON_TRANSACTION_EXPIRED ->
          scope == Scope.TRANSACTION ? Errors.PRODUCER_FENCED : Errors.INVALID_PRODUCER_EPOCH;
      case REASON_PRODUCER_EXPIRED -> Errors.INVALID_PRODUCER_ID_MAPPING;
      case REASON_TRANSACTION_OUT_OF_ORDER -> Errors.INVALID_TXN_STATE;
      case REASON_UNKNOWN_GROUP -> Errors.GROUP_ID_NOT_FOUND;
      case REASON_UNKNOWN_MEMBER -> Errors.UNKNOWN_MEMBER_ID;
      case REASON_NOT_OWNER -> Errors.STALE_MEMBER_EPOCH;
      case REASON_GROUP_ACTIVE -> Errors.NON_EMPTY_GROUP;
      case REASON_GROUP_PROTOCOL -> Errors.INCONSISTENT_GROUP_PROTOCOL;
      case REASON_REBALANCING -> Errors.REBALANCE_IN_PROGRESS;
      case REASON_STALE_GENERATION -> Errors.ILLEGAL_GENERATION;
      case REASON_INSTANCE_FENCED -> Errors.FENCED_INSTANCE_ID;
      case REASON_TOPIC_EXISTS -> Errors.TOPIC_ALREADY_EXISTS;
      case REASON_INVALID_SETTING -> Errors.INVALID_CONFIG;
      case REASON_NOT_ENOUGH_NODES -> Errors.INVALID_REPLICATION_FACTOR;
      case REASON_UNKNOWN_REPLICA -> Errors.INVALID_REPLICA_ASSIGNMENT;
      case REASON_WRONG_CLEANUP_POLICY -> Errors.POLICY_VIOLATION;
      case REASON_UNKNOWN_CALLER -> Errors.RESOURCE_NOT_FOUND;
      case REASON_CONDITION_FAILED,
          REASON_RESYNC_REQUIRED,
          REASON_RESTORE_CONFLICT,
          REASON_INTERNAL,
          REASON_UNSPECIFIED,
          UNRECOGNIZED ->
          Errors.UNKNOWN_SERVER_ERROR;
    };
  }

  /** It is safe to send: a fault's own message is only logged. */
  static String messageOf(Throwable failure) {
    Throwable cause = Futures.cause(failure);
    return cause instanceof ApiException
            || cause instanceof org.apache.kafka.common.errors.ApiException
        ? String.valueOf(cause.getMessage())
        : "The node failed the call. Its log says why.";
  }

  static RuntimeException exceptionOf(Throwable failure, Scope scope) {
    return of(failure, scope).exception(messageOf(failure));
  }

  /** Runs one of the broker's checks, for which Kafka has a code of its own. */
  static void check(Errors otherwise, Runnable check) {
    try {
      check.run();
    } catch (ApiException refusal) {
      throw otherwise.exception(refusal.getMessage());
    }
  }

  /** No error if the caller may know of the topic. A refusal is audited. */
  static Errors ofDescribing(String topic, Session session) {
    try {
      session.caller().requireDescribe(RESOURCE_KIND_TOPIC, topic);
      return Errors.NONE;
    } catch (ApiException denied) {
      session.auditIfDenied(denied);
      return Errors.TOPIC_AUTHORIZATION_FAILED;
    }
  }

  /** For a request that needs rights on a transactional id and on something else. */
  static Errors inTransaction(Errors error, Session session, String transactionalId, Scope other) {
    boolean denied = error == other.denied || error == Scope.TRANSACTION.denied;
    if (!denied || transactionalId.isEmpty()) {
      return error;
    }
    return session.caller().may(RIGHT_WRITE, RESOURCE_KIND_TRANSACTIONAL_ID, transactionalId)
        ? other.denied
        : Scope.TRANSACTION.denied;
  }
}
