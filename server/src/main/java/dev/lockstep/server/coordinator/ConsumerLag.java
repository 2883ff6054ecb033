package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.peer.GroupsAnswer;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Predicate;

/** Describes consumer groups, with their lag behind the ends of their partitions. */
public final class ConsumerLag {
  private final Cluster cluster;
  private final CoordinatorLocator locator;
  private final RecordAgeCollector ages;
  private final Executor pool;

  /** For work on all groups at once, which can take seconds and must not hold up members. */
  private final Executor scans;

  /** Summing up many offsets takes seconds, and callers that retry must not multiply that. */
  private final SharedRounds<GroupsAnswer> summaries =
      new SharedRounds<>(() -> summarizeLed(id -> true));

  /** Takes one group at a time: the partitions of all groups together might not fit the heap. */
  public interface Visitor {
    void visit(GroupProgress group);
  }

  ConsumerLag(
      Cluster cluster,
      CoordinatorLocator locator,
      RecordAgeCollector ages,
      Executor pool,
      Executor scans) {
    this.cluster = cluster;
    this.locator = locator;
    this.ages = ages;
    this.pool = pool;
    this.scans = scans;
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

  /** Like {@link #ofLed}, but only this id's transaction counts as blocking a partition. */
  CompletableFuture<GroupsAnswer> ofLedBlockedBy(String transactionalId) {
    return summarizeLed(transactionalId::equals);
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

  /** The replicas' reports on these partitions. There must be at least one. */
  public CompletableFuture<ClusterReport> survey(List<Partition> partitions) {
    LongSummaryStatistics ids = partitions.stream().mapToLong(Partition::id).summaryStatistics();
    return cluster
        .reports()
        .survey(ids.getMin(), ids.getMax())
        .thenApplyAsync(Function.identity(), pool);
  }

  private CompletableFuture<GroupsAnswer> summarizeLed(Predicate<String> blockers) {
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
