package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import dev.lockstep.api.v1.FetchCutOffsetsRequest;
import dev.lockstep.api.v1.FetchCutOffsetsResponse;
import dev.lockstep.api.v1.ReleaseCutResponse;
import dev.lockstep.api.v1.RenewCutRequest;
import dev.lockstep.api.v1.RenewCutResponse;
import dev.lockstep.api.v1.TakeCutRequest;
import dev.lockstep.api.v1.TakeCutResponse;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.partition.CutReader;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** The consistent cuts that backups read. Only the caller that took a cut knows its id. */
public record BackupApi(
    Dispatcher calls, Router router, Routing routing, CoordinatorService coordinators) {
  private static final Duration DEFAULT_LEASE = Duration.ofMinutes(1);
  private static final Duration MAX_LEASE = Duration.ofMinutes(5);

  private static final Permission READ_ANY_TOPIC =
      caller -> {
        if (!caller.mayAnywhere(RIGHT_READ, RESOURCE_KIND_TOPIC)) {
          throw caller.denied("may read no topic");
        }
      };

  public CompletableFuture<TakeCutResponse> takeCut(
      Session session, TakeCutRequest request, Relay<TakeCutResponse> relay) {
    Caller caller = session.caller();
    return calls.read(
        session,
        READ_ANY_TOPIC.and(Permission.onTopics(RIGHT_READ, request.getTopicsList())),
        session.audited(
            Change.of(request).routineOn(""),
            () -> {
              checkAllSupport(routing);
              int leaseMs =
                  Timeouts.checkedMs("lease_ms", request.getLeaseMs(), DEFAULT_LEASE, MAX_LEASE);
              // One node takes all cuts, so that they do not spoil each other.
              return router.atController(
                  relay,
                  () ->
                      coordinators
                          .cuts()
                          .take(
                              metadata -> choose(request, metadata, caller),
                              leaseMs,
                              caller.name()));
            }));
  }

  private static List<TopicRecord> choose(
      TakeCutRequest request, ClusterMetadata metadata, Caller caller) {
    Stream<String> names =
        request.getTopicsCount() > 0
            ? request.getTopicsList().stream().distinct().sorted()
            : metadata.topics().keySet().stream()
                .filter(
                    name ->
                        !TopicChecks.isInternal(name)
                            && caller.mayDescribe(RESOURCE_KIND_TOPIC, name));
    List<TopicRecord> topics =
        names.map(name -> TopicChecks.notInternal(metadata.topic(name, ""))).toList();
    topics.forEach(topic -> caller.require(RIGHT_READ, RESOURCE_KIND_TOPIC, topic.getName()));
    return topics;
  }

  public CompletableFuture<FetchCutOffsetsResponse> fetchCutOffsets(
      Session session, FetchCutOffsetsRequest request, Relay<FetchCutOffsetsResponse> relay) {
    return calls.coordinatorRead(
        session,
        READ_ANY_TOPIC,
        request,
        () -> {
          checkAllSupport(routing);
          CutOffsetPage page = CutOffsetPage.of(request.getPageToken());
          return router.atCoordinatorNumber(
              page.coordinator(),
              relay,
              FetchCutOffsetsResponse.getDefaultInstance(),
              (at, coordinator) -> {
                var rows = coordinators.cutParticipant().offsetsAt(request.getCutId(), at.number());
                return CompletableFuture.completedFuture(
                    page.read(rows.orElseThrow(CutReader::notHeld), session.caller()));
              });
        });
  }

  public CompletableFuture<RenewCutResponse> renewCut(Session session, RenewCutRequest request) {
    return calls.read(
        session,
        READ_ANY_TOPIC,
        () -> {
          checkAllSupport(routing);
          return coordinators
              .cuts()
              .renew(checked(request.getCutId()))
              .thenApply(done -> RenewCutResponse.getDefaultInstance());
        });
  }

  /** In every topic if the id is empty. */
  public CompletableFuture<ReleaseCutResponse> releaseCut(
      Session session, String cutId, String topicId) {
    List<String> topicIds = topicId.isEmpty() ? List.of() : List.of(topicId);
    return calls.read(
        session,
        READ_ANY_TOPIC,
        () -> {
          checkAllSupport(routing);
          topicIds.forEach(id -> Coordination.checkName("topic id", id));
          return coordinators
              .cuts()
              .release(checked(cutId), topicIds)
              .thenApply(done -> ReleaseCutResponse.getDefaultInstance());
        });
  }

  /** It goes to every node. */
  private static String checked(String cutId) {
    Coordination.checkName("cut id", cutId);
    return cutId;
  }

  /**
   * A node of an earlier release would neither pause for a cut nor keep a restoring topic closed.
   * Call before forwarding, since such a node does not know the call either.
   */
  static void checkAllSupport(Routing routing) {
    if (!routing.allKnow(CommandLevels.V3)) {
      throw new ApiException(
          REASON_UPGRADE_NEEDED,
          "A node runs a release that can neither take a consistent backup nor keep a topic closed until it is restored. Finish the upgrade first: `cluster status` shows the versions.");
    }
  }
}
