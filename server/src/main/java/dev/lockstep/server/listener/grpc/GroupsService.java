package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.CommitOffsetsResponse;
import dev.lockstep.api.v1.DeleteGroupRequest;
import dev.lockstep.api.v1.DeleteGroupResponse;
import dev.lockstep.api.v1.DescribeGroupRequest;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.api.v1.LeaveGroupResponse;
import dev.lockstep.api.v1.ListGroupsRequest;
import dev.lockstep.api.v1.ListGroupsResponse;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.CommitOffsets;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Enlistment;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.listener.grpc.Forwarder.Call;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.wire.Coordination;
import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;

/** The {@code lockstep.v1.Groups} service. */
final class GroupsService extends GroupsGrpc.GroupsImplBase {
  private final CoordinatedCalls calls;
  private final CoordinatorService coordinators;
  private final MetadataCache metadataCache;
  private final GroupPositions positions;

  GroupsService(
      CoordinatedCalls calls, CoordinatorService coordinators, MetadataCache metadataCache) {
    this.calls = calls;
    this.coordinators = coordinators;
    this.metadataCache = metadataCache;
    positions = new GroupPositions(metadataCache, coordinators.lags());
  }

  @Override
  public void heartbeat(HeartbeatRequest request, StreamObserver<HeartbeatResponse> caller) {
    var attend = new AtomicReference<>(Attend.getDefaultInstance());
    calls.write(
        Call.write(GroupsGrpc.getHeartbeatMethod(), request),
        caller,
        request.getGroup(),
        () -> {
          HeartbeatRequest checked = GroupRequests.checked(request);
          return metadataCache
              .lookUp(metadata -> GroupRequests.attend(checked, metadata))
              .thenAccept(attend::set);
        },
        (coordinator, active) -> active.attend(Objects.requireNonNull(attend.get())));
  }

  @Override
  public void leaveGroup(LeaveGroupRequest request, StreamObserver<LeaveGroupResponse> caller) {
    var left = LeaveGroupResponse.getDefaultInstance();
    Replies.toWrite(
        caller,
        () -> {
          Coordination.checkName("member id", request.getMemberId());
          return calls.aboutGroup(
              Call.write(GroupsGrpc.getLeaveGroupMethod(), request),
              request.getGroup(),
              () -> left,
              active ->
                  active.commit(Coordinate.newBuilder().setLeave(request)).thenApply(done -> left));
        });
  }

  @Override
  public void commitOffsets(
      CommitOffsetsRequest request, StreamObserver<CommitOffsetsResponse> caller) {
    var placed = new AtomicReference<List<Partition>>(List.of());
    calls.write(
        Call.write(GroupsGrpc.getCommitOffsetsMethod(), request),
        caller,
        request.getGroup(),
        () -> {
          GroupRequests.check(request);
          return metadataCache
              .lookUp(metadata -> GroupRequests.placed(request, metadata))
              .thenAccept(placed::set);
        },
        (coordinator, active) ->
            commit(request, Objects.requireNonNull(placed.get()), coordinator, active)
                .thenApply(done -> CommitOffsetsResponse.getDefaultInstance()));
  }

  private CompletableFuture<Decision> commit(
      CommitOffsetsRequest request,
      List<Partition> partitions,
      Partition coordinator,
      ActiveCoordinator active) {
    CommitOffsets.Builder commit =
        CommitOffsets.newBuilder().addAllShapes(GroupRequests.shapesOfReset(request, partitions));
    return positions
        .withCursors(request, partitions)
        .thenCompose(complete -> commit(commit.setRequest(complete), coordinator, active));
  }

  private CompletableFuture<Decision> commit(
      CommitOffsets.Builder commit, Partition coordinator, ActiveCoordinator active) {
    CommitOffsetsRequest request = commit.getRequest();
    Function<Enlistment, CompletableFuture<Decision>> propose =
        enlistment ->
            active.commit(
                Coordinate.newBuilder().setCommitOffsets(commit.setEnlistment(enlistment)));
    return request.hasTransaction()
        ? coordinators
            .enlister()
            .enlisted(request.getTransaction(), coordinator, active.replica(), propose)
        : propose.apply(Enlistment.getDefaultInstance());
  }

  @Override
  public void fetchOffsets(
      FetchOffsetsRequest request, StreamObserver<FetchOffsetsResponse> caller) {
    var none = FetchOffsetsResponse.getDefaultInstance();
    Replies.toRead(
        caller,
        () ->
            calls.aboutGroup(
                Call.read(GroupsGrpc.getFetchOffsetsMethod(), request),
                request.getGroup(),
                () -> none,
                active ->
                    active
                        .current()
                        .thenCompose(
                            state ->
                                state
                                    .group(request.getGroup())
                                    .map(positions::of)
                                    .orElseGet(() -> CompletableFuture.completedFuture(none)))));
  }

  @Override
  public void listGroups(ListGroupsRequest request, StreamObserver<ListGroupsResponse> caller) {
    Caller asker = Caller.current();
    Replies.toRead(
        caller,
        () ->
            metadataCache
                .asCurrentAsPossible()
                .thenCompose(current -> coordinators.lags().ofAll(/* partly= */ false))
                .thenApply(all -> seenBy(asker, all)));
  }

  private static ListGroupsResponse seenBy(Caller asker, ListGroupsResponse all) {
    return ListGroupsResponse.newBuilder()
        .addAllGroups(
            all.getGroupsList().stream()
                .filter(group -> asker.sees(RESOURCE_KIND_GROUP, group.getName()))
                .toList())
        .build();
  }

  @Override
  public void describeGroup(
      DescribeGroupRequest request, StreamObserver<DescribeGroupResponse> caller) {
    String name = request.getGroup();
    Replies.toRead(
        caller,
        () ->
            calls.aboutGroup(
                Call.read(GroupsGrpc.getDescribeGroupMethod(), request),
                name,
                unknown(name),
                active ->
                    active
                        .current()
                        .thenApply(state -> state.group(name).orElseGet(unknown(name)))
                        .thenCompose(coordinators.lags()::describe)));
  }

  @Override
  public void deleteGroup(DeleteGroupRequest request, StreamObserver<DeleteGroupResponse> caller) {
    Replies.toWrite(
        caller,
        () ->
            calls.aboutGroup(
                Call.write(GroupsGrpc.getDeleteGroupMethod(), request),
                request.getGroup(),
                unknown(request.getGroup()),
                active ->
                    active
                        .commit(Coordinate.newBuilder().setDeleteGroup(request.getGroup()))
                        .thenApply(done -> DeleteGroupResponse.getDefaultInstance())));
  }

  private static <A> Supplier<A> unknown(String group) {
    return () -> {
      throw Coordinator.unknownGroup(group);
    };
  }
}
