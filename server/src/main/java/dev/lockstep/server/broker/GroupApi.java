package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import com.google.common.collect.Lists;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.CommitOffsetsResponse;
import dev.lockstep.api.v1.DeleteGroupRequest;
import dev.lockstep.api.v1.DeleteGroupResponse;
import dev.lockstep.api.v1.DescribeGroupRequest;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.api.v1.LeaveGroupResponse;
import dev.lockstep.api.v1.ListGroupsRequest;
import dev.lockstep.api.v1.ListGroupsResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.CommitOffsets;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.internal.state.Enlistment;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/** Consumer groups and their committed offsets. */
public record GroupApi(
    Dispatcher calls,
    Router router,
    MetadataCache metadataCache,
    CoordinatorService coordinators,
    GroupPositions positions) {

  public CompletableFuture<HeartbeatResponse> heartbeat(
      Session session, HeartbeatRequest request, Relay<HeartbeatResponse> relay) {
    return calls.coordinatorWrite(
        session,
        Permission.onGroup(RIGHT_WRITE, request.getGroup())
            .and(Permission.onTopics(RIGHT_READ, request.getTopicsList())),
        request,
        () -> {
          HeartbeatRequest checked =
              GroupRequests.checked(request, router.routing().allKnow(CommandLevels.V3));
          return metadataCache
              .lookUp(metadata -> GroupRequests.attend(checked, metadata))
              .thenCompose(
                  attend ->
                      router.atCoordinator(
                          checked.getGroup(),
                          relay,
                          (at, coordinator) -> coordinator.attend(attend)));
        });
  }

  public CompletableFuture<LeaveGroupResponse> leave(
      Session session, LeaveGroupRequest request, Relay<LeaveGroupResponse> relay) {
    var left = LeaveGroupResponse.getDefaultInstance();
    var leave = Coordinate.newBuilder().setLeave(ReplicatedFields.of(request));
    return calls.coordinatorWrite(
        session,
        Permission.onGroup(RIGHT_WRITE, request.getGroup()),
        request,
        () -> {
          Coordination.checkName("member id", request.getMemberId());
          return atGroup(
              request.getGroup(),
              relay,
              () -> left,
              coordinator -> coordinator.commit(leave).thenApply(done -> left));
        });
  }

  public CompletableFuture<CommitOffsetsResponse> commitOffsets(
      Session session, CommitOffsetsRequest request, Relay<CommitOffsetsResponse> relay) {
    Callable<CompletableFuture<CommitOffsetsResponse>> commit =
        () -> {
          CommitOffsetsRequest checked = GroupRequests.checked(request);
          return metadataCache
              .lookUp(metadata -> GroupRequests.placed(checked, metadata))
              .thenCompose(
                  partitions ->
                      router.atCoordinator(
                          checked.getGroup(),
                          relay,
                          (at, coordinator) -> commit(checked, partitions, at, coordinator)));
        };
    boolean isReset = request.getMemberId().isEmpty();
    List<Position> offsets =
        Lists.transform(request.getOffsetsList(), CommitOffsetsRequest.Offset::getPosition);
    return calls.coordinatorWrite(
        session,
        permissionFor(request),
        request,
        isReset
            ? session.audited(GroupRequests.reset(request.getGroup(), offsets), commit)
            : commit);
  }

  private static Permission permissionFor(CommitOffsetsRequest request) {
    List<String> topics =
        Lists.transform(request.getOffsetsList(), offset -> offset.getPosition().getTopic());
    Permission plain =
        Permission.onGroup(RIGHT_WRITE, request.getGroup())
            .and(Permission.onTopics(RIGHT_READ, topics));
    return request.hasTransaction()
        ? plain.and(TransactionApi.permissionFor(request.getTransaction()))
        : plain;
  }

  private CompletableFuture<CommitOffsetsResponse> commit(
      CommitOffsetsRequest request,
      List<Partition> partitions,
      Partition at,
      ActiveCoordinator coordinator) {
    CommitOffsets.Builder commit =
        CommitOffsets.newBuilder().addAllShapes(GroupRequests.shapesOfReset(request, partitions));
    Function<Enlistment, CompletableFuture<Decision>> propose =
        enlistment ->
            coordinator.commit(
                Coordinate.newBuilder().setCommitOffsets(commit.setEnlistment(enlistment)));
    return positions
        .withCursors(request, partitions)
        .thenCompose(
            complete -> {
              commit.setRequest(complete);
              return request.hasTransaction()
                  ? coordinators
                      .enlister()
                      .enlisted(
                          request.getTransaction(),
                          EnlistMode.NATIVE,
                          at,
                          coordinator.replica(),
                          propose)
                  : propose.apply(Enlistment.getDefaultInstance());
            })
        .thenApply(done -> CommitOffsetsResponse.getDefaultInstance());
  }

  public CompletableFuture<FetchOffsetsResponse> fetchOffsets(
      Session session, FetchOffsetsRequest request, Relay<FetchOffsetsResponse> relay) {
    String group = request.getGroup();
    return calls.coordinatorRead(
        session,
        Permission.toDescribe(RESOURCE_KIND_GROUP, group),
        request,
        () ->
            read(
                group,
                relay,
                FetchOffsetsResponse::getDefaultInstance,
                state ->
                    positions
                        .of(state)
                        .thenApply(
                            whole ->
                                request.hasPageToken()
                                    ? ListPages.after(request.getPageToken(), whole)
                                    : whole)));
  }

  public CompletableFuture<DescribeGroupResponse> describe(
      Session session, DescribeGroupRequest request, Relay<DescribeGroupResponse> relay) {
    String group = request.getGroup();
    return calls.coordinatorRead(
        session,
        Permission.toDescribe(RESOURCE_KIND_GROUP, group),
        request,
        () ->
            read(
                group,
                relay,
                unknown(group),
                state ->
                    coordinators
                        .lags()
                        .describe(state)
                        .thenApply(whole -> visibleTo(session.caller(), whole))
                        .thenApply(
                            whole ->
                                request.hasPageToken()
                                    ? ListPages.after(request.getPageToken(), whole)
                                    : whole)));
  }

  private static DescribeGroupResponse visibleTo(Caller caller, DescribeGroupResponse group) {
    DescribeGroupResponse.Builder visible = group.toBuilder();
    for (var partition : visible.getPartitionsBuilderList()) {
      if (partition.hasBlockedBy()
          && !caller.mayDescribe(RESOURCE_KIND_TRANSACTIONAL_ID, partition.getBlockedBy())) {
        partition.setBlockedBy("");
      }
    }
    return visible.build();
  }

  public CompletableFuture<ListGroupsResponse> list(Session session, ListGroupsRequest request) {
    return calls.read(
        session,
        Permission.ANY_RULE,
        () ->
            metadataCache
                .asCurrentAsPossible()
                .thenCompose(current -> coordinators.groupLister().whole())
                .thenApply(all -> visibleTo(session.caller(), all))
                .thenApply(
                    whole ->
                        request.hasPageToken()
                            ? ListPages.after(request.getPageToken(), whole)
                            : whole));
  }

  private static ListGroupsResponse visibleTo(Caller caller, ListGroupsResponse all) {
    return ListGroupsResponse.newBuilder()
        .addAllGroups(
            all.getGroupsList().stream()
                .filter(group -> caller.mayDescribe(RESOURCE_KIND_GROUP, group.getName()))
                .toList())
        .build();
  }

  public CompletableFuture<DeleteGroupResponse> delete(
      Session session, DeleteGroupRequest request, Relay<DeleteGroupResponse> relay) {
    String group = request.getGroup();
    Function<ActiveCoordinator, CompletableFuture<DeleteGroupResponse>> delete =
        coordinator ->
            coordinator
                .commit(Coordinate.newBuilder().setDeleteGroup(group))
                .thenApply(done -> DeleteGroupResponse.getDefaultInstance());
    return calls.coordinatorWrite(
        session,
        Permission.onGroup(RIGHT_ADMIN, group),
        request,
        session.audited(Change.of(request), () -> atGroup(group, relay, unknown(group), delete)));
  }

  /** A linearizable read of the group. */
  private <R> CompletableFuture<R> read(
      String group,
      Relay<R> relay,
      Supplier<R> ifUnknown,
      Function<Coordinator.GroupState, CompletableFuture<R>> read) {
    Function<Coordinator, CompletableFuture<R>> answer =
        state ->
            state
                .group(group)
                .map(read)
                .orElseGet(() -> CompletableFuture.completedFuture(ifUnknown.get()));
    return atGroup(
        group, relay, ifUnknown, coordinator -> coordinator.current().thenCompose(answer));
  }

  private <R> CompletableFuture<R> atGroup(
      String group,
      Relay<R> relay,
      Supplier<R> ifNoCoordinator,
      Function<ActiveCoordinator, CompletableFuture<R>> work) {
    Coordination.checkName("group name", group);
    return router.atExistingCoordinator(group, relay, ifNoCoordinator, work);
  }

  private static <R> Supplier<R> unknown(String group) {
    return () -> {
      throw GroupRows.unknownGroup(group);
    };
  }
}
