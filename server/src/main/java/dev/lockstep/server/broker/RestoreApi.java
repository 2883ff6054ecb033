package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.lockstep.api.v1.BeginRestoreRequest;
import dev.lockstep.api.v1.BeginRestoreResponse;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.GetRestoreStateRequest;
import dev.lockstep.api.v1.GetRestoreStateResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.RestoreBatchesRequest;
import dev.lockstep.api.v1.RestoreBatchesResponse;
import dev.lockstep.api.v1.RestoreOffsetsRequest;
import dev.lockstep.api.v1.RestoreOffsetsResponse;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.api.v1.SetRestoringResponse;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.KafkaOffset;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.RestoreBatches;
import dev.lockstep.internal.state.RestoreOffsets;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/** Fills topics and groups from a backup. */
public record RestoreApi(Dispatcher calls, Router router, Cluster cluster, TopicApi topics) {

  public CompletableFuture<BeginRestoreResponse> begin(
      Session session, BeginRestoreRequest request, Relay<BeginRestoreResponse> relay) {
    return atController(
        session,
        request.getTopic().getName(),
        request,
        relay,
        () ->
            topics
                .create(request.getTopic(), /* restoring= */ true)
                .thenApply(created -> BeginRestoreResponse.getDefaultInstance()));
  }

  public CompletableFuture<SetRestoringResponse> setRestoring(
      Session session, SetRestoringRequest request, Relay<SetRestoringResponse> relay) {
    return atController(
        session,
        request.getTopic(),
        request,
        relay,
        () ->
            cluster
                .metadataCache()
                .lookUp(userPartition(request.getTopic(), request.getTopicId(), 0))
                .thenCompose(
                    found -> cluster.controller().setRestoring(ReplicatedFields.of(request)))
                .thenApply(set -> SetRestoringResponse.getDefaultInstance()));
  }

  private <R> CompletableFuture<R> atController(
      Session session,
      String topic,
      Message request,
      Relay<R> relay,
      Supplier<CompletableFuture<R>> work) {
    return calls.change(
        session,
        Permission.onTopic(RIGHT_ADMIN, topic),
        request,
        () -> {
          BackupApi.checkAllSupport(cluster.routing());
          return router.atController(relay, work);
        });
  }

  public CompletableFuture<RestoreOffsetsResponse> restoreOffsets(
      Session session, RestoreOffsetsRequest request, Relay<RestoreOffsetsResponse> relay) {
    String group = request.getGroup();
    List<String> names = Lists.transform(request.getPositionsList(), Position::getTopic);
    return calls.coordinatorWrite(
        session,
        Permission.onGroup(RIGHT_WRITE, group).and(Permission.onTopics(RIGHT_ADMIN, names)),
        request,
        session.audited(
            Change.of(
                    "RestoreOffsets",
                    () ->
                        RestoreOffsetsRequest.newBuilder()
                            .setGroup(group)
                            .addAllPositions(
                                Lists.transform(
                                    request.getPositionsList(), GroupRequests::withoutCursor))
                            .build())
                .routineOn(group),
            () -> {
              BackupApi.checkAllSupport(cluster.routing());
              var offsets = CommitOffsetsRequest.newBuilder().setGroup(group);
              request
                  .getPositionsList()
                  .forEach(position -> offsets.addOffsetsBuilder().setPosition(position));
              CommitOffsetsRequest commit = GroupRequests.checked(offsets.build());
              List<KafkaOffset> kafka = BackedUpOffsets.toRestore(request);
              return cluster
                  .metadataCache()
                  .lookUp(metadata -> GroupRequests.placed(commit, metadata))
                  .thenCompose(
                      placed ->
                          router.atCoordinator(
                              group,
                              relay,
                              (at, coordinator) -> commit(commit, kafka, coordinator)));
            }));
  }

  private CompletableFuture<RestoreOffsetsResponse> commit(
      CommitOffsetsRequest offsets, List<KafkaOffset> kafka, ActiveCoordinator coordinator) {
    return cluster
        .metadataCache()
        .catchUp()
        .thenCompose(
            current ->
                coordinator.commit(
                    Coordinate.newBuilder()
                        .setRestoreOffsets(restoring(offsets).addAllKafka(kafka))))
        .thenApply(done -> RestoreOffsetsResponse.getDefaultInstance());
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

  public CompletableFuture<RestoreBatchesResponse> restoreBatches(
      Session session, RestoreBatchesRequest request, Relay<RestoreBatchesResponse> relay) {
    var lookUp = userPartition(request.getTopic(), request.getTopicId(), request.getPartition());
    return calls.write(
        session,
        Permission.onTopic(RIGHT_ADMIN, request.getTopic()),
        () -> {
          RestoreValidator.checkShape(request);
          return Dispatcher.charged(
              session.quota().memory().restored(),
              "batches to restore",
              request,
              session.audited(
                  Change.of("RestoreBatches", () -> request.toBuilder().clearBatches().build())
                      .routineOn(request.getTopic()),
                  () -> router.atPartition(lookUp, relay, found -> store(found, request))));
        });
  }

  private CompletableFuture<RestoreBatchesResponse> store(
      Partition partition, RestoreBatchesRequest request) {
    Replica replica = cluster.routing().serving(partition);
    cluster.routing().checkRoom(partition);
    RestoreBatches range = RestoreValidator.validate(request);
    ByteString payloads =
        ByteString.copyFrom(
            Lists.transform(request.getBatchesList(), stored -> stored.getBatch().getPayload()));
    var unused = partition.configure(replica);
    return replica
        .proposer()
        .propose(Operation.newBuilder().setRestoreBatches(range), payloads)
        .thenApply(
            decision ->
                RestoreBatchesResponse.newBuilder()
                    .setRestoredOffset(decision.accepted().verdict().getRestoredOffset())
                    .build());
  }

  public CompletableFuture<GetRestoreStateResponse> state(
      Session session, GetRestoreStateRequest request, Relay<GetRestoreStateResponse> relay) {
    var lookUp = userPartition(request.getTopic(), request.getTopicId(), request.getPartition());
    return calls.read(
        session,
        Permission.onTopic(RIGHT_READ, request.getTopic()),
        () -> router.atPartition(lookUp, relay, this::readState));
  }

  private CompletableFuture<GetRestoreStateResponse> readState(Partition partition) {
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

  private static Function<ClusterMetadata, Partition> userPartition(
      String topic, String id, int number) {
    return metadata -> new Partition(TopicChecks.notInternal(metadata.topic(topic, id)), number);
  }
}
