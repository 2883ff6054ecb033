package dev.lockstep.server.listener.grpc;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.AuditGrpc;
import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.DiagnosticsGrpc;
import dev.lockstep.api.v1.GetResponse;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.TransactionsGrpc;
import dev.lockstep.server.broker.ApiErrors;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.FetchApi;
import dev.lockstep.server.broker.Page;
import dev.lockstep.server.broker.ProduceApi;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.broker.WriteResult;
import dev.lockstep.server.listener.grpc.admission.CallContext;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.Context;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCallHandler;
import io.grpc.ServiceDescriptor;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Binds each method of {@code lockstep.v1} to one call of the broker. */
final class GrpcServices {
  static final List<ServiceDescriptor> DESCRIPTORS =
      List.of(
          LogGrpc.getServiceDescriptor(),
          AdminGrpc.getServiceDescriptor(),
          BackupGrpc.getServiceDescriptor(),
          RestoreGrpc.getServiceDescriptor(),
          GroupsGrpc.getServiceDescriptor(),
          TransactionsGrpc.getServiceDescriptor(),
          AccessGrpc.getServiceDescriptor(),
          AuditGrpc.getServiceDescriptor(),
          DiagnosticsGrpc.getServiceDescriptor());

  /** A call of the broker that may belong at another node. */
  private interface RoutedCall<Q, A> {
    CompletableFuture<A> call(Session session, Q request, Relay<A> relay);
  }

  private final Map<String, ServerCallHandler<?, ?>> handlers = new HashMap<>();
  private final Forwarder forwarder;

  GrpcServices(Broker broker, Forwarder forwarder) {
    this.forwarder = forwarder;
    bindProduce(broker.produce());
    bindFetch(broker.fetch());
    local(
        LogGrpc.getGetRoutesMethod(),
        (session, request) -> broker.routes().of(session, request.getTopicsList()));

    routed(GroupsGrpc.getHeartbeatMethod(), broker.groups()::heartbeat);
    routed(GroupsGrpc.getLeaveGroupMethod(), broker.groups()::leave);
    routed(GroupsGrpc.getCommitOffsetsMethod(), broker.groups()::commitOffsets);
    routed(GroupsGrpc.getFetchOffsetsMethod(), broker.groups()::fetchOffsets);
    routed(GroupsGrpc.getDescribeGroupMethod(), broker.groups()::describe);
    routed(GroupsGrpc.getDeleteGroupMethod(), broker.groups()::delete);
    local(GroupsGrpc.getListGroupsMethod(), broker.groups()::list);

    routed(TransactionsGrpc.getClaimTransactionalIdMethod(), broker.transactions()::claim);
    routed(TransactionsGrpc.getEndTransactionMethod(), broker.transactions()::end);
    routed(TransactionsGrpc.getListTransactionsMethod(), broker.transactions()::list);
    routed(TransactionsGrpc.getDescribeTransactionMethod(), broker.transactions()::describe);
    routed(TransactionsGrpc.getAbortTransactionMethod(), broker.transactions()::abort);

    routed(AdminGrpc.getCreateTopicMethod(), broker.topics()::create);
    routed(AdminGrpc.getAlterTopicMethod(), broker.topics()::alter);
    routed(AdminGrpc.getAddPartitionsMethod(), broker.topics()::addPartitions);
    routed(AdminGrpc.getDeleteTopicMethod(), broker.topics()::delete);
    local(AdminGrpc.getListTopicsMethod(), broker.topics()::list);
    local(
        AdminGrpc.getDescribeTopicMethod(),
        (session, request) -> broker.topics().describe(session, request.getName()));

    routed(AdminGrpc.getTransferLeaderMethod(), broker.partitions()::transferLeader);
    routed(AdminGrpc.getTrimMethod(), broker.partitions()::trim);
    routed(AdminGrpc.getCompactMethod(), broker.partitions()::compact);
    local(AdminGrpc.getVerifyMethod(), broker.partitions()::verify);

    routed(AdminGrpc.getDecommissionNodeMethod(), broker.cluster()::decommission);
    routed(AdminGrpc.getEvictNodeMethod(), broker.cluster()::evict);
    local(
        AdminGrpc.getDescribeClusterMethod(),
        (session, request) -> broker.cluster().describe(session));
    local(AdminGrpc.getRecoverMethod(), broker.cluster()::recover);

    routed(AdminGrpc.getMovePartitionMethod(), broker.placements()::move);
    routed(AdminGrpc.getUnpinPartitionsMethod(), broker.placements()::unpin);
    local(AdminGrpc.getListMovesMethod(), broker.placements()::listMoves);
    routed(AdminGrpc.getCancelMoveMethod(), broker.placements()::cancelMove);
    routed(AdminGrpc.getSetMoveThrottleMethod(), broker.placements()::setThrottle);
    routed(AdminGrpc.getPauseBalancingMethod(), broker.placements()::pauseBalancing);

    routed(AccessGrpc.getAddRuleMethod(), broker.access()::addRule);
    routed(AccessGrpc.getRemoveRuleMethod(), broker.access()::removeRule);
    routed(AccessGrpc.getCreateTokenMethod(), broker.access()::createToken);
    routed(AccessGrpc.getRotateTokenMethod(), broker.access()::rotateToken);
    routed(AccessGrpc.getSetQuotaMethod(), broker.access()::setQuota);
    routed(AccessGrpc.getRevokeTokenMethod(), broker.access()::revokeToken);
    routed(AccessGrpc.getRemoveCallerMethod(), broker.access()::removeCaller);
    local(
        AccessGrpc.getListCallersMethod(),
        (session, request) -> broker.access().listCallers(session));

    routed(AuditGrpc.getReadAuditLogMethod(), broker.audit()::read);
    routed(DiagnosticsGrpc.getCollectDiagnosticsMethod(), broker.diagnostics()::collect);

    routed(BackupGrpc.getTakeCutMethod(), broker.backup()::takeCut);
    routed(BackupGrpc.getFetchCutOffsetsMethod(), broker.backup()::fetchCutOffsets);
    local(BackupGrpc.getRenewCutMethod(), broker.backup()::renewCut);
    local(
        BackupGrpc.getReleaseCutMethod(),
        (session, request) ->
            broker.backup().releaseCut(session, request.getCutId(), request.getTopicId()));

    routed(RestoreGrpc.getBeginRestoreMethod(), broker.restore()::begin);
    routed(RestoreGrpc.getSetRestoringMethod(), broker.restore()::setRestoring);
    routed(RestoreGrpc.getRestoreOffsetsMethod(), broker.restore()::restoreOffsets);
    routed(RestoreGrpc.getRestoreBatchesMethod(), broker.restore()::restoreBatches);
    routed(RestoreGrpc.getGetRestoreStateMethod(), broker.restore()::state);

    // A method that was left out fails the node's start, and not a call.
    DESCRIPTORS.forEach(service -> service.getMethods().forEach(this::handlerOf));
  }

  @SuppressWarnings("unchecked") // A method's name fixes its types.
  <Q, A> ServerCallHandler<Q, A> handlerOf(MethodDescriptor<Q, A> method) {
    String name = method.getFullMethodName();
    return (ServerCallHandler<Q, A>) Objects.requireNonNull(handlers.get(name), name);
  }

  private void bindProduce(ProduceApi produce) {
    routed(
        LogGrpc.getRegisterProducerMethod(),
        (session, request, relay) -> produce.register(session, relay));
    unary(
        LogGrpc.getProduceMethod(),
        call -> {
          Relay<WriteResult> relay =
              call.relay(target -> LogCodec.placed(call.request(), target), LogCodec::decode);
          return produce
              .write(call.session(), LogCodec.decode(call.request()), relay)
              .thenApply(LogCodec::encode);
        });
    bind(
        LogGrpc.getProduceStreamMethod(),
        ServerCalls.asyncBidiStreamingCall(caller -> ProduceStream.open(produce, caller)));
  }

  private void bindFetch(FetchApi fetch) {
    routed(LogGrpc.getGetOffsetMethod(), fetch::offset);
    unary(
        LogGrpc.getFetchMethod(),
        call ->
            fetch
                .read(
                    call.session(),
                    LogCodec.decode(call.request()),
                    call.relay(target -> call.request(), Page::of))
                .thenApply(page -> LogCodec.encode(call.releasedOnceSent(page))));
    unary(
        LogGrpc.getGetMethod(),
        call -> {
          Relay<GetResponse> relay =
              call.relay(
                  target -> call.request().toBuilder().setPartition(target.partition()).build(),
                  answer -> answer);
          return fetch
              .latestOfKey(call.session(), call.request(), relay)
              .thenApply(call::releasedOnceSent);
        });
    bind(
        LogGrpc.getConsumeMethod(),
        ServerCalls.asyncServerStreamingCall(
            (request, caller) -> ConsumeStream.open(fetch, request, caller)));
  }

  private <Q, A> void routed(MethodDescriptor<Q, A> method, RoutedCall<Q, A> broker) {
    unary(method, call -> broker.call(call.session(), call.request(), call.relay()));
  }

  /** For a call that any node serves. */
  private <Q, A> void local(
      MethodDescriptor<Q, A> method, BiFunction<Session, Q, CompletableFuture<A>> broker) {
    unary(method, call -> broker.apply(call.session(), call.request()));
  }

  private <Q, A> void unary(
      MethodDescriptor<Q, A> method, Function<UnaryCall<Q, A>, CompletableFuture<A>> handler) {
    bind(
        method,
        ServerCalls.asyncUnaryCall(
            (request, caller) -> {
              Session session = CallContext.current().session();
              var call = new UnaryCall<>(method, request, session, Context.current(), forwarder);
              answer((ServerCallStreamObserver<A>) caller, handler.apply(call));
            }));
  }

  private static <A> void answer(ServerCallStreamObserver<A> caller, CompletableFuture<A> result) {
    // With a handler set, answering a caller that has gone is no error.
    caller.setOnCancelHandler(() -> {});
    Futures.onDone(
        result,
        (answer, failure) -> {
          if (failure == null) {
            caller.onNext(answer);
            caller.onCompleted();
          } else {
            caller.onError(GrpcErrors.toGrpc(ApiErrors.of(failure)));
          }
        });
  }

  private <Q, A> void bind(MethodDescriptor<Q, A> method, ServerCallHandler<Q, A> handler) {
    handlers.put(method.getFullMethodName(), handler);
  }
}
