package dev.lockstep.wire;

import static dev.lockstep.api.v1.Reason.REASON_CONDITION_FAILED;
import static dev.lockstep.api.v1.Reason.REASON_DISK_FULL;
import static dev.lockstep.api.v1.Reason.REASON_GROUP_ACTIVE;
import static dev.lockstep.api.v1.Reason.REASON_GROUP_PROTOCOL;
import static dev.lockstep.api.v1.Reason.REASON_INSTANCE_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_SETTING;
import static dev.lockstep.api.v1.Reason.REASON_KEY_REQUIRED;
import static dev.lockstep.api.v1.Reason.REASON_MALFORMED_BATCH;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_REPLICAS;
import static dev.lockstep.api.v1.Reason.REASON_NOT_OWNER;
import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_OUT_OF_ORDER_SEQUENCE;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_REBALANCING;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_CONFLICT;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;
import static dev.lockstep.api.v1.Reason.REASON_RESYNC_REQUIRED;
import static dev.lockstep.api.v1.Reason.REASON_SEQUENCE_TOO_OLD;
import static dev.lockstep.api.v1.Reason.REASON_STALE_GENERATION;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_OUT_OF_ORDER;
import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_PENDING;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_GROUP;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_MEMBER;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_PARTITION;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_REPLICA;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;
import static dev.lockstep.api.v1.Reason.REASON_UNSPECIFIED;
import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;
import static dev.lockstep.api.v1.Reason.REASON_WRONG_CHECKSUM;
import static dev.lockstep.api.v1.Reason.REASON_WRONG_CLEANUP_POLICY;

import com.google.protobuf.Any;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Reason;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.protobuf.StatusProto;
import java.util.Optional;

/** Translates an {@link ApiException} to and from a gRPC status. */
public final class GrpcErrors {
  private static final Metadata.Key<ErrorDetail> TRAILER =
      Metadata.Key.of(
          "lockstep-error-bin", ProtoUtils.metadataMarshaller(ErrorDetail.getDefaultInstance()));

  private GrpcErrors() {}

  /** The detail of a failed call; empty if gRPC itself failed it, with no answer from a node. */
  public static Optional<ErrorDetail> detailOf(Throwable failure) {
    if (failure instanceof ApiException known) {
      return Optional.of(known.detail());
    }
    return Optional.ofNullable(Status.trailersFromThrowable(failure)).map(t -> t.get(TRAILER));
  }

  public static StatusRuntimeException toGrpc(ApiException error) {
    ErrorDetail detail = error.detail();
    var trailers = new Metadata();
    trailers.put(TRAILER, detail);
    var status =
        com.google.rpc.Status.newBuilder()
            .setCode(codeOf(error.reason()).value())
            .setMessage(detail.getMessage())
            .addDetails(Any.pack(detail));
    return StatusProto.toStatusRuntimeException(status.build(), trailers);
  }

  private static Status.Code codeOf(Reason reason) {
    return switch (reason) {
      case REASON_INVALID_REQUEST,
          REASON_TOO_LARGE,
          REASON_MALFORMED_BATCH,
          REASON_WRONG_CHECKSUM,
          REASON_INVALID_SETTING,
          REASON_KEY_REQUIRED ->
          Status.Code.INVALID_ARGUMENT;
      case REASON_UNAUTHENTICATED -> Status.Code.UNAUTHENTICATED;
      case REASON_PERMISSION_DENIED -> Status.Code.PERMISSION_DENIED;
      case REASON_UNKNOWN_CALLER,
          REASON_UNKNOWN_GROUP,
          REASON_UNKNOWN_TOPIC,
          REASON_UNKNOWN_PARTITION,
          REASON_UNKNOWN_REPLICA ->
          Status.Code.NOT_FOUND;
      case REASON_TOPIC_EXISTS -> Status.Code.ALREADY_EXISTS;
      case REASON_OFFSET_OUT_OF_RANGE -> Status.Code.OUT_OF_RANGE;
      case REASON_NOT_LEADER,
          REASON_TRANSACTION_PENDING,
          REASON_NO_LEADER,
          REASON_NOT_ENOUGH_REPLICAS,
          REASON_NODE_UNAVAILABLE ->
          Status.Code.UNAVAILABLE;
      case REASON_OVERLOADED, REASON_DISK_FULL -> Status.Code.RESOURCE_EXHAUSTED;
      case REASON_NOT_ENOUGH_NODES,
          REASON_OUT_OF_ORDER_SEQUENCE,
          REASON_SEQUENCE_TOO_OLD,
          REASON_PRODUCER_FENCED,
          REASON_PRODUCER_EXPIRED,
          REASON_CONDITION_FAILED,
          REASON_RESYNC_REQUIRED,
          REASON_RESTORE_UNFINISHED,
          REASON_RESTORE_CONFLICT,
          REASON_TRANSACTION_OUT_OF_ORDER,
          REASON_TRANSACTION_EXPIRED,
          REASON_UNKNOWN_MEMBER,
          REASON_NOT_OWNER,
          REASON_GROUP_ACTIVE,
          REASON_GROUP_PROTOCOL,
          REASON_REBALANCING,
          REASON_STALE_GENERATION,
          REASON_INSTANCE_FENCED,
          REASON_UPGRADE_NEEDED,
          REASON_WRONG_CLEANUP_POLICY ->
          Status.Code.FAILED_PRECONDITION;
      case REASON_DAMAGED_DATA -> Status.Code.DATA_LOSS;
      case REASON_INTERNAL, REASON_UNSPECIFIED, UNRECOGNIZED -> Status.Code.INTERNAL;
    };
  }
}
