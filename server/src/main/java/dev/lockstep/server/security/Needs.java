package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_CLUSTER;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.GetRestoreStateRequest;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.RestoreBatchesRequest;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.api.v1.TakeCutRequest;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.api.v1.VerifyRequest;
import dev.lockstep.wire.ApiException;
import io.grpc.MethodDescriptor;
import io.grpc.reflection.v1.ServerReflectionGrpc;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** What each call asks of its caller. A call that is not listed here is refused. */
public final class Needs {
  private static final Map<String, BiConsumer<Caller, Object>> BY_METHOD = new HashMap<>();

  static {
    log();
    topics();
    groups();
    transactions();
    backups();
    cluster();
  }

  private Needs() {}

  /** Throws unless the caller may make the request now. */
  public static void check(Caller caller, MethodDescriptor<?, ?> method, Object request) {
    BiConsumer<Caller, Object> need = BY_METHOD.get(method.getFullMethodName());
    if (need == null) {
      throw new ApiException(REASON_PERMISSION_DENIED, "No right allows this call.");
    }
    caller.requireStanding();
    need.accept(caller, request);
  }

  public static void ofBatch(Caller caller, ProduceRequest batch) {
    caller.require(RIGHT_WRITE, RESOURCE_KIND_TOPIC, batch.getTopic());
    if (!batch.getTransactionalId().isEmpty()) {
      caller.require(RIGHT_WRITE, RESOURCE_KIND_TRANSACTIONAL_ID, batch.getTransactionalId());
    }
    caller.requireOwnership(batch.getProducer().getProducerId());
  }

  private static void log() {
    on(LogGrpc.getProduceMethod(), Needs::ofBatch);
    on(
        LogGrpc.getRegisterProducerMethod(),
        (caller, request) -> {
          if (!caller.mayAnywhere(RIGHT_WRITE, RESOURCE_KIND_TOPIC)
              && !caller.mayAnywhere(RIGHT_WRITE, RESOURCE_KIND_TRANSACTIONAL_ID)) {
            throw caller.denied("may write to no topic");
          }
        });
    onTopic(LogGrpc.getFetchMethod(), RIGHT_READ, request -> request.getPosition().getTopic());
    onTopic(LogGrpc.getGetMethod(), RIGHT_READ, GetRequest::getTopic);
    on(
        LogGrpc.getConsumeMethod(),
        (caller, request) ->
            request.getPositionsList().forEach(position -> reads(caller, position.getTopic())));
    on(
        LogGrpc.getGetOffsetMethod(),
        (caller, request) -> caller.requireSight(RESOURCE_KIND_TOPIC, request.getTopic()));
    onEachPart(LogGrpc.getProduceStreamMethod());
    onEachPart(LogGrpc.getGetRoutesMethod());
  }

  private static void topics() {
    onTopic(AdminGrpc.getCreateTopicMethod(), RIGHT_ADMIN, CreateTopicRequest::getName);
    onTopic(AdminGrpc.getAlterTopicMethod(), RIGHT_ADMIN, AlterTopicRequest::getName);
    onTopic(AdminGrpc.getAddPartitionsMethod(), RIGHT_ADMIN, AddPartitionsRequest::getName);
    onTopic(AdminGrpc.getDeleteTopicMethod(), RIGHT_ADMIN, DeleteTopicRequest::getName);
    onTopic(AdminGrpc.getTransferLeaderMethod(), RIGHT_ADMIN, TransferLeaderRequest::getTopic);
    onTopic(AdminGrpc.getCompactMethod(), RIGHT_ADMIN, CompactRequest::getTopic);
    onTopic(AdminGrpc.getTrimMethod(), RIGHT_ADMIN, TrimRequest::getTopic);
    onTopic(AdminGrpc.getVerifyMethod(), RIGHT_ADMIN, VerifyRequest::getTopic);
    onTopic(RestoreGrpc.getRestoreBatchesMethod(), RIGHT_ADMIN, RestoreBatchesRequest::getTopic);
    onTopic(
        RestoreGrpc.getBeginRestoreMethod(), RIGHT_ADMIN, request -> request.getTopic().getName());
    onTopic(RestoreGrpc.getSetRestoringMethod(), RIGHT_ADMIN, SetRestoringRequest::getTopic);
    on(
        RestoreGrpc.getRestoreOffsetsMethod(),
        (caller, request) -> {
          caller.require(RIGHT_WRITE, RESOURCE_KIND_GROUP, request.getGroup());
          request
              .getPositionsList()
              .forEach(
                  position ->
                      caller.require(RIGHT_ADMIN, RESOURCE_KIND_TOPIC, position.getTopic()));
        });
    onTopic(RestoreGrpc.getGetRestoreStateMethod(), RIGHT_READ, GetRestoreStateRequest::getTopic);
    on(
        AdminGrpc.getDescribeTopicMethod(),
        (caller, request) -> caller.requireSight(RESOURCE_KIND_TOPIC, request.getName()));
    onEachPart(AdminGrpc.getListTopicsMethod());
  }

  private static void groups() {
    on(
        GroupsGrpc.getHeartbeatMethod(),
        (caller, request) -> {
          caller.require(RIGHT_WRITE, RESOURCE_KIND_GROUP, request.getGroup());
          request.getTopicsList().forEach(topic -> reads(caller, topic));
        });
    on(
        GroupsGrpc.getCommitOffsetsMethod(),
        (caller, request) -> {
          caller.require(RIGHT_WRITE, RESOURCE_KIND_GROUP, request.getGroup());
          request
              .getOffsetsList()
              .forEach(offset -> reads(caller, offset.getPosition().getTopic()));
          if (request.hasTransaction()) {
            holds(caller, request.getTransaction());
          }
        });
    on(
        GroupsGrpc.getLeaveGroupMethod(),
        (caller, request) -> caller.require(RIGHT_WRITE, RESOURCE_KIND_GROUP, request.getGroup()));
    on(
        GroupsGrpc.getDeleteGroupMethod(),
        (caller, request) -> caller.require(RIGHT_ADMIN, RESOURCE_KIND_GROUP, request.getGroup()));
    on(
        GroupsGrpc.getFetchOffsetsMethod(),
        (caller, request) -> caller.requireSight(RESOURCE_KIND_GROUP, request.getGroup()));
    on(
        GroupsGrpc.getDescribeGroupMethod(),
        (caller, request) -> caller.requireSight(RESOURCE_KIND_GROUP, request.getGroup()));
    onEachPart(GroupsGrpc.getListGroupsMethod());
  }

  private static void transactions() {
    on(
        TransactionsGrpc.getClaimTransactionalIdMethod(),
        (caller, request) -> {
          caller.require(RIGHT_WRITE, RESOURCE_KIND_TRANSACTIONAL_ID, request.getTransactionalId());
          caller.requireOwnership(request.getProducerId());
        });
    on(
        TransactionsGrpc.getEndTransactionMethod(),
        (caller, request) -> holds(caller, request.getTransaction()));
    on(
        TransactionsGrpc.getDescribeTransactionMethod(),
        (caller, request) ->
            caller.requireSight(RESOURCE_KIND_TRANSACTIONAL_ID, request.getTransactionalId()));
    // Whoever may write can abort it anyway, by claiming the id.
    on(
        TransactionsGrpc.getAbortTransactionMethod(),
        (caller, request) ->
            caller.require(
                RIGHT_WRITE,
                RESOURCE_KIND_TRANSACTIONAL_ID,
                request.getTransaction().getTransactionalId()));
    onEachPart(TransactionsGrpc.getListTransactionsMethod());
  }

  /** Only its taker knows a cut's id, and the service checks each topic that it is not given. */
  private static void backups() {
    BackupGrpc.getServiceDescriptor()
        .getMethods()
        .forEach(
            method ->
                on(
                    method,
                    (caller, request) -> {
                      if (!caller.mayAnywhere(RIGHT_READ, RESOURCE_KIND_TOPIC)) {
                        throw caller.denied("may read no topic");
                      } else if (request instanceof TakeCutRequest cut) {
                        cut.getTopicsList().forEach(topic -> reads(caller, topic));
                      }
                    }));
  }

  @SuppressWarnings("deprecation") // Many tools still speak only the alpha version of reflection.
  private static void cluster() {
    onCluster(AdminGrpc.getDescribeClusterMethod(), RIGHT_READ);
    onCluster(AdminGrpc.getDecommissionNodeMethod(), RIGHT_ADMIN);
    onCluster(AdminGrpc.getEvictNodeMethod(), RIGHT_ADMIN);
    onCluster(AdminGrpc.getRecoverMethod(), RIGHT_ADMIN);
    AccessGrpc.getServiceDescriptor()
        .getMethods()
        .forEach(method -> onCluster(method, RIGHT_ADMIN));
    // It tells only what the .proto files do.
    on(ServerReflectionGrpc.getServerReflectionInfoMethod(), (caller, request) -> {});
    on(
        io.grpc.reflection.v1alpha.ServerReflectionGrpc.getServerReflectionInfoMethod(),
        (caller, request) -> {});
  }

  private static void reads(Caller caller, String topic) {
    caller.require(RIGHT_READ, RESOURCE_KIND_TOPIC, topic);
  }

  private static void holds(Caller caller, Transaction transaction) {
    caller.require(RIGHT_WRITE, RESOURCE_KIND_TRANSACTIONAL_ID, transaction.getTransactionalId());
    caller.requireOwnership(transaction.getProducerId());
  }

  private static <Q> void onTopic(
      MethodDescriptor<Q, ?> method, Right right, Function<Q, String> topic) {
    on(
        method,
        (caller, request) -> caller.require(right, RESOURCE_KIND_TOPIC, topic.apply(request)));
  }

  private static void onCluster(MethodDescriptor<?, ?> method, Right right) {
    on(method, (caller, request) -> caller.require(right, RESOURCE_KIND_CLUSTER, ""));
  }

  /** The service refuses or leaves out each part for itself, so that one does not fail the rest. */
  private static void onEachPart(MethodDescriptor<?, ?> method) {
    on(method, (caller, request) -> {});
  }

  @SuppressWarnings("unchecked") // A method's name fixes the type of its requests.
  private static <Q> void on(MethodDescriptor<Q, ?> method, BiConsumer<Caller, Q> need) {
    BY_METHOD.put(method.getFullMethodName(), (BiConsumer<Caller, Object>) need);
  }
}
