package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.BeginRestoreRequest;
import dev.lockstep.api.v1.BeginRestoreResponse;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.GetRestoreStateRequest;
import dev.lockstep.api.v1.GetRestoreStateResponse;
import dev.lockstep.api.v1.RestoreBatchesRequest;
import dev.lockstep.api.v1.RestoreBatchesResponse;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.RestoreOffsetsRequest;
import dev.lockstep.api.v1.RestoreOffsetsResponse;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.api.v1.SetRestoringResponse;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.RestoreBatches;
import dev.lockstep.internal.state.RestoreOffsets;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.listener.grpc.Forwarder.Call;
import dev.lockstep.server.listener.grpc.admission.Quota;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.wire.ApiException;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** The {@code lockstep.v1.Restore} service. */
final class RestoreService extends RestoreGrpc.RestoreImplBase {

  /** What a call holds beside its bytes, so that a flood of empty ones is bounded too. */
  private static final int CALL_BYTES = 4 << 10;

  private final Cluster cluster;
  private final Forwarder forwarder;
  private final CoordinatedCalls calls;

  RestoreService(Cluster cluster, Forwarder forwarder, CoordinatedCalls calls) {
    this.calls = calls;
    this.cluster = cluster;
    this.forwarder = forwarder;
  }

  @Override
  public void beginRestore(
      BeginRestoreRequest request, StreamObserver<BeginRestoreResponse> caller) {
    atController(
        Call.write(RestoreGrpc.getBeginRestoreMethod(), request),
        caller,
        () ->
            AdminService.create(cluster.controller(), request.getTopic(), /* restoring= */ true)
                .thenApply(created -> BeginRestoreResponse.getDefaultInstance()));
  }

  @Override
  public void setRestoring(
      SetRestoringRequest request, StreamObserver<SetRestoringResponse> caller) {
    atController(
        Call.write(RestoreGrpc.getSetRestoringMethod(), request),
        caller,
        () ->
            find(request.getTopic(), request.getTopicId(), 0)
                .thenCompose(found -> cluster.controller().setRestoring(request))
                .thenApply(set -> SetRestoringResponse.getDefaultInstance()));
  }

  private <Q, A> void atController(
      Call<Q, A> call, StreamObserver<A> caller, Supplier<CompletableFuture<A>> work) {
    Replies.toWrite(
        caller,
        () -> {
          BackupSupport.require(cluster.routing());
          return forwarder.atLeader(cluster.metadataCache(), call, work);
        });
  }

  @Override
  public void restoreOffsets(
      RestoreOffsetsRequest request, StreamObserver<RestoreOffsetsResponse> caller) {
    CommitOffsetsRequest.Builder offsets =
        CommitOffsetsRequest.newBuilder().setGroup(request.getGroup());
    request
        .getPositionsList()
        .forEach(position -> offsets.addOffsetsBuilder().setPosition(position));
    CommitOffsetsRequest commit = offsets.build();
    calls.write(
        Call.write(RestoreGrpc.getRestoreOffsetsMethod(), request),
        caller,
        request.getGroup(),
        () -> {
          BackupSupport.require(cluster.routing());
          GroupRequests.check(commit);
          return cluster.metadataCache().lookUp(metadata -> GroupRequests.placed(commit, metadata));
        },
        (coordinator, active) ->
            cluster
                .metadataCache()
                .catchUp()
                .thenCompose(
                    current ->
                        active.commit(Coordinate.newBuilder().setRestoreOffsets(restoring(commit))))
                .thenApply(done -> RestoreOffsetsResponse.getDefaultInstance()));
  }

  private RestoreOffsets.Builder restoring(CommitOffsetsRequest commit) {
    return RestoreOffsets.newBuilder()
        .setRequest(commit)
        .addAllRestoringTopicIds(
            GroupRequests.placed(commit, cluster.metadataCache().current()).stream()
                .map(Partition::topic)
                .filter(TopicRecord::getRestoring)
                .map(TopicRecord::getId)
                .distinct()
                .toList());
  }

  @Override
  public void restoreBatches(
      RestoreBatchesRequest request, StreamObserver<RestoreBatchesResponse> caller) {
    var call = Call.write(RestoreGrpc.getRestoreBatchesMethod(), request);
    Replies.toWrite(
        caller,
        () -> {
          RestoreValidator.checkShape(request);
          ByteBudget unanswered = Quota.current().memory().restored();
          if (!unanswered.hasRoom()) {
            throw new ApiException(
                REASON_OVERLOADED, "The node has too many batches to restore in hand. Retry.");
          }
          long cost = CALL_BYTES + (long) request.getSerializedSize();
          unanswered.charge(cost);
          return find(request.getTopic(), request.getTopicId(), request.getPartition())
              .thenCompose(found -> forwarder.atLeader(found, call, () -> store(found, request)))
              .whenComplete((response, failure) -> unanswered.release(cost));
        });
  }

  private CompletableFuture<RestoreBatchesResponse> store(
      Partition partition, RestoreBatchesRequest request) {
    Replica replica = cluster.routing().serving(partition);
    cluster.routing().checkRoom(partition);
    RestoreBatches stretch = RestoreValidator.validate(request);
    ByteString payloads =
        ByteString.copyFrom(
            Lists.transform(request.getBatchesList(), stored -> stored.getBatch().getPayload()));
    var unused = partition.configure(replica);
    return replica
        .proposer()
        .propose(Operation.newBuilder().setRestoreBatches(stretch), payloads)
        .thenApply(
            decision ->
                RestoreBatchesResponse.newBuilder()
                    .setRestoredOffset(decision.accepted().verdict().getRestoredOffset())
                    .build());
  }

  @Override
  public void getRestoreState(
      GetRestoreStateRequest request, StreamObserver<GetRestoreStateResponse> caller) {
    var call = Call.read(RestoreGrpc.getGetRestoreStateMethod(), request);
    Replies.toRead(
        caller,
        () ->
            find(request.getTopic(), request.getTopicId(), request.getPartition())
                .thenCompose(found -> forwarder.atLeader(found, call, () -> state(found))));
  }

  private CompletableFuture<GetRestoreStateResponse> state(Partition partition) {
    return cluster
        .routing()
        .current(partition)
        .thenApply(
            replica -> {
              LogHead head = replica.partitionLog().orElseThrow().head();
              var state = GetRestoreStateResponse.newBuilder().setEndOffset(head.getEndOffset());
              if (head.hasRestoreSource()) {
                state.setSource(head.getRestoreSource());
              }
              return state.build();
            });
  }

  private CompletableFuture<Partition> find(String topic, String topicId, int number) {
    return cluster
        .metadataCache()
        .lookUp(known -> new Partition(AdminService.ofUsers(known.topic(topic, topicId)), number));
  }
}
