package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.FetchCutOffsetsRequest;
import dev.lockstep.api.v1.FetchCutOffsetsResponse;
import dev.lockstep.api.v1.ReleaseCutRequest;
import dev.lockstep.api.v1.ReleaseCutResponse;
import dev.lockstep.api.v1.RenewCutRequest;
import dev.lockstep.api.v1.RenewCutResponse;
import dev.lockstep.api.v1.TakeCutRequest;
import dev.lockstep.api.v1.TakeCutResponse;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.listener.grpc.Forwarder.Call;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.partition.CutReader;
import dev.lockstep.wire.Coordination;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** The {@code lockstep.v1.Backup} service. */
final class BackupService extends BackupGrpc.BackupImplBase {
  private static final Duration DEFAULT_LEASE = Duration.ofMinutes(1);
  private static final Duration MAX_LEASE = Duration.ofMinutes(5);

  private final Cluster cluster;
  private final Forwarder forwarder;
  private final CoordinatedCalls calls;
  private final CoordinatorService coordinators;

  BackupService(
      Cluster cluster,
      Forwarder forwarder,
      CoordinatedCalls calls,
      CoordinatorService coordinators) {
    this.cluster = cluster;
    this.forwarder = forwarder;
    this.calls = calls;
    this.coordinators = coordinators;
  }

  @Override
  public void takeCut(TakeCutRequest request, StreamObserver<TakeCutResponse> caller) {
    var call = Call.read(BackupGrpc.getTakeCutMethod(), request);
    reply(
        caller,
        () -> {
          int leaseMs =
              CoordinatedCalls.timeoutMs(
                  "lease_ms", request.getLeaseMs(), DEFAULT_LEASE, MAX_LEASE);
          // One node takes all cuts, so that they do not spoil each other.
          return forwarder.atLeader(
              cluster.metadataCache(),
              call,
              () ->
                  coordinators
                      .cuts()
                      .take(
                          metadata -> choose(request, metadata, call.caller()),
                          leaseMs,
                          call.caller().name()));
        });
  }

  private static List<TopicRecord> choose(
      TakeCutRequest request, ClusterMetadata metadata, Caller asker) {
    Stream<String> names =
        request.getTopicsCount() > 0
            ? request.getTopicsList().stream().distinct().sorted()
            : metadata.topics().keySet().stream()
                .filter(
                    name ->
                        !name.equals(Coordination.TOPIC) && asker.sees(RESOURCE_KIND_TOPIC, name));
    List<TopicRecord> topics =
        names.map(name -> AdminService.ofUsers(metadata.topic(name, ""))).toList();
    topics.forEach(topic -> asker.require(RIGHT_READ, RESOURCE_KIND_TOPIC, topic.getName()));
    return topics;
  }

  @Override
  public void fetchCutOffsets(
      FetchCutOffsetsRequest request, StreamObserver<FetchCutOffsetsResponse> caller) {
    var call = Call.read(BackupGrpc.getFetchCutOffsetsMethod(), request);
    reply(
        caller,
        () -> {
          CutOffsetPage page = CutOffsetPage.of(request.getPageToken());
          return calls.atCoordinator(
              call,
              page.coordinator(),
              FetchCutOffsetsResponse.getDefaultInstance(),
              (coordinator, active) ->
                  CompletableFuture.completedFuture(
                      page.read(
                          coordinators
                              .cutParticipant()
                              .offsetsAt(request.getCutId(), page.coordinator())
                              .orElseThrow(CutReader::notHeld),
                          call.caller())));
        });
  }

  @Override
  public void renewCut(RenewCutRequest request, StreamObserver<RenewCutResponse> caller) {
    reply(
        caller,
        () ->
            coordinators
                .cuts()
                .renew(checked(request.getCutId()))
                .thenApply(told -> RenewCutResponse.getDefaultInstance()));
  }

  @Override
  public void releaseCut(ReleaseCutRequest request, StreamObserver<ReleaseCutResponse> caller) {
    List<String> topicIds =
        request.getTopicId().isEmpty() ? List.of() : List.of(request.getTopicId());
    reply(
        caller,
        () -> {
          topicIds.forEach(id -> Coordination.checkName("topic id", id));
          return coordinators
              .cuts()
              .release(checked(request.getCutId()), topicIds)
              .thenApply(told -> ReleaseCutResponse.getDefaultInstance());
        });
  }

  /** It goes to every node. */
  private static String checked(String cutId) {
    Coordination.checkName("cut id", cutId);
    return cutId;
  }

  private <A> void reply(StreamObserver<A> caller, Callable<CompletableFuture<A>> work) {
    Replies.toRead(
        caller,
        () -> {
          BackupSupport.require(cluster.routing());
          return work.call();
        });
  }
}
