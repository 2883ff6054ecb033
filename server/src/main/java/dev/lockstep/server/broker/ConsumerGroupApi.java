package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_STALE_GENERATION;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.KafkaClient;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.AssignmentTracker;
import dev.lockstep.server.coordinator.ConsumerLag;
import dev.lockstep.server.coordinator.HeartbeatInterval;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.concurrent.CompletableFuture;

/** The groups of KIP-848. They are native groups, whose heartbeats say only what has changed. */
public record ConsumerGroupApi(
    Dispatcher calls, Router router, MetadataCache metadataCache, SubscribedTopics subscribed) {
  /** Kafka's default. A member cannot choose it. */
  private static final Duration SESSION_TIMEOUT = Duration.ofSeconds(45);

  /** With it a static member says that it will return. */
  private static final int STATIC_LEAVE_EPOCH = -2;

  /**
   * Each optional part is absent if it is as in the last heartbeat.
   *
   * @param member whose generation is its epoch: 0 to join, and negative to leave
   * @param owned by topic id and partition
   */
  public record Heartbeat(
      MemberRef member,
      KafkaClient client,
      Optional<List<String>> topics,
      Optional<String> regex,
      Optional<Set<Grant>> owned) {}

  /**
   * What a member is told.
   *
   * @param assignment absent if the member has it already
   */
  public record Answer(int epoch, Optional<Set<Grant>> assignment, int intervalMs) {}

  public CompletableFuture<Answer> heartbeat(Session session, Heartbeat heartbeat) {
    MemberRef member = heartbeat.member();
    return calls.coordinatorWrite(
        session,
        Permission.onGroup(RIGHT_WRITE, member.getGroup()),
        member,
        () -> {
          Coordination.checkName("member id", member.getMemberId());
          if (!member.getInstanceId().isEmpty()) {
            Coordination.checkName("instance id", member.getInstanceId());
          }
          Coordination.checkLimit(
              heartbeat.topics().map(List::size).orElse(0),
              Coordination.KIP_848_GROUP.topics(),
              "topics in a group");
          Coordination.checkLimit(
              heartbeat.owned().map(Set::size).orElse(0),
              2 * Coordination.KIP_848_GROUP.partitions(),
              "partitions that a member owns");
          heartbeat.topics().ifPresent(topics -> topics.forEach(TopicChecks::notInternal));
          return router.atOwnCoordinator(
              "group name",
              member.getGroup(),
              (at, coordinator) ->
                  Futures.attempt(
                          () ->
                              member.getGeneration() < 0
                                  ? leave(coordinator, member)
                                  : attend(coordinator, heartbeat, session.caller()))
                      .whenComplete(
                          (answer, failure) ->
                              coordinator.dropTrackerUnlessMember(
                                  member.getGroup(), member.getMemberId())));
        });
  }

  private static CompletableFuture<Answer> leave(ActiveCoordinator coordinator, MemberRef member) {
    GroupRow group = coordinator.state().rowOf(member.getGroup());
    KafkaClient client =
        find(group, member)
            .orElseThrow(() -> GroupRows.expelled(member.getGroup(), member.getMemberId()))
            .getKafkaClient();
    boolean willReturn =
        member.getGeneration() == STATIC_LEAVE_EPOCH && !client.getInstanceId().isEmpty();
    var leave =
        LeaveGroupRequest.newBuilder()
            .setGroup(member.getGroup())
            .setMemberId(member.getMemberId());
    return coordinator
        .commit(
            willReturn
                ? Coordinate.newBuilder().setStaticLeave(leave)
                : Coordinate.newBuilder().setLeave(leave))
        .thenApply(left -> new Answer(member.getGeneration(), Optional.empty(), 0));
  }

  private static Optional<GroupRow.Member> find(GroupRow group, MemberRef member) {
    return GroupRows.member(group, member.getMemberId()).filter(GroupRow.Member::hasKafkaClient);
  }

  private CompletableFuture<Answer> attend(
      ActiveCoordinator coordinator, Heartbeat heartbeat, Caller caller) {
    MemberRef sent = heartbeat.member();
    boolean joins = sent.getGeneration() == 0;
    GroupRow group = coordinator.state().rowOf(sent.getGroup());
    Optional<GroupRow.Member> known = find(group, sent);
    if (!joins
        && GroupRows.epochOf(
                known.orElseThrow(() -> GroupRows.expelled(sent.getGroup(), sent.getMemberId())))
            != sent.getGeneration()) {
      throw fenced("has another epoch");
    }
    AssignmentTracker tracker = coordinator.trackerOf(sent.getGroup(), sent.getMemberId());
    if (joins) {
      tracker.reset();
    } else if (tracker.mustAskForAll(heartbeat.owned().isPresent())) {
      throw new ApiException(
          REASON_OVERLOADED, "The coordinator has just taken over. Send a full heartbeat.");
    }
    // A malformed name matches no topic, as in Kafka. To refuse it would be fatal for the consumer.
    tracker.subscribe(
        heartbeat.topics().map(names -> names.stream().filter(TopicChecks::isWellFormed).toList()),
        heartbeat.regex(),
        known.map(member -> GroupRows.topicsOf(group, member)).orElse(List.of()));
    HeartbeatResponse grants =
        known.isPresent()
            ? coordinator.grantsOf(group, sent.getMemberId())
            : HeartbeatResponse.getDefaultInstance();
    List<Grant> released = tracker.releasable(grants, heartbeat.owned());
    if (known.isPresent()
        && tracker.revokingFor().toMillis()
            > known.get().getKafkaClient().getRebalanceTimeoutMs()) {
      return leave(coordinator, sent)
          .thenApply(
              left -> {
                throw fenced("has not given up its partitions within its rebalance timeout");
              });
    }
    ClusterMetadata metadata = metadataCache.current();
    var topics = subscribed.of(tracker.topics(), tracker.regex(), metadata, caller);
    return coordinator
        .attend(attendOf(heartbeat, topics.names(), topics.shapes(), released))
        .thenApply(
            now -> {
              GroupRow.Member member =
                  find(coordinator.state().rowOf(sent.getGroup()), sent)
                      .orElseThrow(() -> GroupRows.expelled(sent.getGroup(), sent.getMemberId()));
              Optional<Set<Grant>> next =
                  tracker.next(
                      now.getAssignedList().stream()
                          .filter(grant -> isLive(grant, metadata))
                          .toList());
              return new Answer(
                  GroupRows.epochOf(member),
                  joins ? next.or(() -> Optional.of(Set.of())) : next,
                  HeartbeatInterval.millisForKafka(group));
            });
  }

  /** The topics include those that match a regular expression. The result fits a Raft entry. */
  static Attend attendOf(
      Heartbeat heartbeat,
      SortedSet<String> topics,
      List<TopicShape> shapes,
      List<Grant> released) {
    Coordination.checkLimit(
        topics.size(), Coordination.KIP_848_GROUP.topics(), "topics in a group");
    MemberRef member = heartbeat.member();
    Attend.Builder attend =
        Attend.newBuilder().setKafkaClient(heartbeat.client()).addAllShapes(shapes);
    attend
        .getHeartbeatBuilder()
        .setGroup(member.getGroup())
        .setMemberId(member.getMemberId())
        .setJoin(member.getGeneration() == 0)
        .addAllTopics(topics)
        .setSessionTimeoutMs((int) SESSION_TIMEOUT.toMillis())
        // The id tells the topic, and its name would be repeated for each partition.
        .addAllReleased(
            released.stream().map(each -> each.toBuilder().clearTopic().build()).toList());
    return attend.build();
  }

  private static boolean isLive(Grant grant, ClusterMetadata metadata) {
    return ConsumerLag.isLive(
        Position.newBuilder().setTopic(grant.getTopic()).setTopicId(grant.getTopicId()).build(),
        metadata);
  }

  private static ApiException fenced(String why) {
    return new ApiException(
        REASON_STALE_GENERATION, "The member " + why + ", and must join again.");
  }
}
