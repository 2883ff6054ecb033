package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.api.v1.ListGroupsResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.GroupsAnswer;
import dev.lockstep.internal.peer.GroupsCall;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Describes consumer groups, with their lag behind the ends of their partitions. */
public final class ConsumerLag {
  /** Longer than a coordinator may wait for the reports and then for the ages. */
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private static final Duration WHOLE_LIST_TIMEOUT = Duration.ofSeconds(60);

  private final Cluster cluster;
  private final CoordinatorLocator locator;
  private final PeerRpc rpc;
  private final RecordAgeCollector ages;
  private final Executor pool;

  /** For work on all groups at once, which can take seconds and must not hold up members. */
  private final Executor scans;

  /** Summing up many offsets takes seconds, and callers that retry must not multiply that. */
  private final SharedRounds<GroupsAnswer> summaries =
      new SharedRounds<>(() -> summarizeLed(GroupsCall.getDefaultInstance()));

  /** Takes one group at a time: the partitions of all groups together might not fit the heap. */
  public interface Visitor {
    void visit(GroupProgress group);
  }

  /** The names of groups, in order. They are complete if every coordinator has answered. */
  public record BlockedGroups(List<String> names, boolean complete) {}

  ConsumerLag(
      Cluster cluster,
      CoordinatorLocator locator,
      PeerRpc rpc,
      RecordAgeCollector ages,
      Executor pool,
      Executor scans) {
    this.cluster = cluster;
    this.locator = locator;
    this.rpc = rpc;
    this.ages = ages;
    this.pool = pool;
    this.scans = scans;
    rpc.serve(
        Frame.BodyCase.GROUPS,
        call ->
            Futures.attemptOn(
                    pool,
                    () ->
                        call.getGroups().getBlockedBy().isEmpty()
                            ? ofLed()
                            : summarizeLed(call.getGroups()))
                .thenApply(Frame.newBuilder()::setGroupsAnswer));
  }

  /** Whether the offset's topic still exists, and is not a later one of its name. */
  public static boolean isLive(Position position, ClusterMetadata metadata) {
    TopicRecord topic = metadata.topics().get(position.getTopic());
    return topic != null && topic.getId().equals(position.getTopicId());
  }

  public CompletableFuture<DescribeGroupResponse> describe(Coordinator.GroupState group) {
    Coordinator.GroupState decoded = group.decoded();
    return measure(List.of(decoded), pool)
        .thenApplyAsync(describer -> describer.apply(decoded), pool);
  }

  /** The groups whose coordinators this node leads. Without any, it asks no other node. */
  public CompletableFuture<GroupsAnswer> ofLed() {
    return summaries.join();
  }

  /** The groups of {@link #ofLed}, with the partitions in which each should progress. */
  public CompletableFuture<Void> visitLed(Visitor visitor) {
    List<Coordinator.GroupState> groups = led().values().stream().flatMap(List::stream).toList();
    return measureAll(groups)
        .thenAcceptAsync(
            describer -> {
              for (Coordinator.GroupState group : groups) {
                Coordinator.GroupState decoded = group.decoded();
                visitor.visit(
                    GroupProgress.of(
                        new GroupTopics(decoded, cluster.metadata()), describer.apply(decoded)));
              }
            },
            scans);
  }

  /** Unless {@code partly}, it fails if a coordinator has no leader that answers. */
  public CompletableFuture<ListGroupsResponse> ofAll(boolean partly) {
    return ofAll(partly, TIMEOUT);
  }

  /** Fails rather than leave a group out, and so waits longer for a busy coordinator. */
  public CompletableFuture<ListGroupsResponse> wholeList() {
    return ofAll(/* partly= */ false, WHOLE_LIST_TIMEOUT);
  }

  private CompletableFuture<ListGroupsResponse> ofAll(boolean partly, Duration timeout) {
    int required = partly ? 0 : locator.known().size();
    return askCoordinators(GroupsCall.getDefaultInstance(), timeout)
        .thenApply(
            answers -> {
              if (answers.size() < required) {
                throw new ApiException(
                    Reason.REASON_NO_LEADER,
                    "Some partitions of %s have no leader that answers in time, so the list would lack groups."
                        .formatted(Coordination.TOPIC));
              }
              return ListGroupsResponse.newBuilder().addAllGroups(byName(answers).toList()).build();
            });
  }

  /** The groups that have reached the records of the id's open transaction. */
  public CompletableFuture<BlockedGroups> blockedBy(String transactionalId) {
    int coordinators = locator.known().size();
    return askCoordinators(GroupsCall.newBuilder().setBlockedBy(transactionalId).build(), TIMEOUT)
        .thenApply(
            answers ->
                new BlockedGroups(
                    byName(answers)
                        .filter(group -> group.getBlockedPartitions() > 0)
                        .map(GroupSummary::getName)
                        .toList(),
                    answers.size() >= coordinators));
  }

  /** The replicas' reports on these partitions. There must be at least one. */
  public CompletableFuture<ClusterReport> survey(List<Partition> partitions) {
    LongSummaryStatistics ids = partitions.stream().mapToLong(Partition::id).summaryStatistics();
    return cluster
        .reports()
        .survey(ids.getMin(), ids.getMax())
        .thenApplyAsync(Function.identity(), pool);
  }

  /** By the number of each coordinator that answers. */
  private CompletableFuture<Map<Integer, List<GroupSummary>>> askCoordinators(
      GroupsCall call, Duration timeout) {
    if (locator.known().isEmpty()) {
      return CompletableFuture.completedFuture(Map.of());
    }
    return rpc.askAll(Frame.newBuilder().setGroups(call), timeout, Frame::getGroupsAnswer)
        .successful()
        .thenApply(
            answers -> {
              var byCoordinator = new HashMap<Integer, List<GroupSummary>>();
              answers.values().stream()
                  .flatMap(answer -> answer.getCoordinatorsList().stream())
                  .forEach(one -> byCoordinator.put(one.getPartition(), one.getGroupsList()));
              return byCoordinator;
            });
  }

  private static Stream<GroupSummary> byName(Map<Integer, List<GroupSummary>> byCoordinator) {
    return byCoordinator.values().stream()
        .flatMap(List::stream)
        .sorted(Comparator.comparing(GroupSummary::getName));
  }

  private CompletableFuture<GroupsAnswer> summarizeLed(GroupsCall call) {
    Predicate<String> blockers =
        id -> call.getBlockedBy().isEmpty() || call.getBlockedBy().equals(id);
    Map<Integer, List<Coordinator.GroupState>> led = led();
    return measureAll(led.values().stream().flatMap(List::stream).toList())
        .thenApplyAsync(
            describer -> {
              GroupsAnswer.Builder answer = GroupsAnswer.newBuilder();
              for (var entry : led.entrySet()) {
                var coordinator = answer.addCoordinatorsBuilder().setPartition(entry.getKey());
                for (Coordinator.GroupState group : entry.getValue()) {
                  coordinator.addGroups(
                      GroupDescription.summarize(
                          group.row().getName(), describer.apply(group.decoded()), blockers));
                }
              }
              return answer.build();
            },
            scans);
  }

  /** By the number of each coordinator that this node leads. */
  private Map<Integer, List<Coordinator.GroupState>> led() {
    var led = new TreeMap<Integer, List<Coordinator.GroupState>>();
    for (Partition coordinator : locator.known()) {
      cluster
          .routing()
          .ledReplica(coordinator)
          .flatMap(Replica::partitionLog)
          .ifPresent(
              log -> led.put(coordinator.number(), GroupTopics.groupsOf(Coordinator.of(log))));
    }
    return led;
  }

  private CompletableFuture<Function<Coordinator.GroupState, DescribeGroupResponse>> measureAll(
      List<Coordinator.GroupState> groups) {
    return Futures.attemptOn(scans, () -> measure(groups, scans));
  }

  /**
   * Asks the leaders for the ends of the logs, then for ages, and gives what describes these
   * groups.
   */
  private CompletableFuture<Function<Coordinator.GroupState, DescribeGroupResponse>> measure(
      List<Coordinator.GroupState> groups, Executor executor) {
    ClusterMetadata metadata = cluster.metadata();
    List<TopicRecord> topics =
        groups.stream().flatMap(group -> new GroupTopics(group, metadata).all().stream()).toList();
    return cluster
        .reports()
        .survey(topics)
        .thenComposeAsync(
            report -> {
              var query = new RecordAgeCollector.Query();
              groups.forEach(
                  group -> new GroupDescription(group.decoded(), metadata, report).addTo(query));
              return ages.collect(query)
                  .thenApply(
                      found -> group -> new GroupDescription(group, metadata, report).with(found));
            },
            executor);
  }
}
