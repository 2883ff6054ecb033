package dev.lockstep.server.coordinator;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Iterables;
import com.google.common.collect.Table;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.api.v1.ListGroupsResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.GroupsAnswer;
import dev.lockstep.internal.peer.GroupsCall;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** Sets groups' offsets against the ends of their partitions. */
public final class ConsumerLag {
  private static final Duration TIMEOUT = Duration.ofSeconds(3);

  private final Cluster cluster;
  private final PeerTransport transport;
  private final Executor pool;

  ConsumerLag(Cluster cluster, PeerTransport transport, Executor pool) {
    this.cluster = cluster;
    this.transport = transport;
    this.pool = pool;
    transport.handle(
        Frame.BodyCase.GROUPS,
        (from, call) -> ofLed().thenApply(Frame.newBuilder()::setGroupsAnswer));
  }

  /** Whether the offset's topic still exists, and is not a later one of its name. */
  public static boolean isLive(Position position, ClusterMetadata metadata) {
    TopicRecord topic = metadata.topics().get(position.getTopic());
    return topic != null && topic.getId().equals(position.getTopicId());
  }

  public CompletableFuture<DescribeGroupResponse> describe(Coordinator.GroupState group) {
    return survey().thenApplyAsync(survey -> describe(group, survey), pool);
  }

  /** The groups whose coordinators this node leads. Without any, it asks no other node. */
  public CompletableFuture<GroupsAnswer> ofLed() {
    var led = new TreeMap<Integer, Coordinator>();
    for (Partition coordinator :
        CoordinatorLocator.coordinatorsIn(cluster.metadataCache().current())) {
      cluster
          .routing()
          .replica(coordinator)
          .filter(replica -> replica.leadership().isReady())
          .ifPresent(
              replica ->
                  led.put(
                      coordinator.number(), Coordinator.of(replica.partitionLog().orElseThrow())));
    }
    return led.values().stream().allMatch(state -> state.groups().isEmpty())
        ? CompletableFuture.completedFuture(summarize(led, state -> List.of()))
        : survey()
            .thenApplyAsync(survey -> summarize(led, state -> summarize(state, survey)), pool);
  }

  /** Unless {@code partly}, it fails if a coordinator has no leader that answers. */
  public CompletableFuture<ListGroupsResponse> ofAll(boolean partly) {
    List<Partition> coordinators =
        CoordinatorLocator.coordinatorsIn(cluster.metadataCache().current());
    var answers = new ArrayList<>(List.of(ofLed()));
    for (Peer peer : coordinators.isEmpty() ? List.<Peer>of() : transport.peers()) {
      answers.add(
          peer.call(Frame.newBuilder().setGroups(GroupsCall.getDefaultInstance()))
              .orTimeout(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
              .handle(
                  (answer, failure) ->
                      failure == null
                          ? answer.getGroupsAnswer()
                          : GroupsAnswer.getDefaultInstance()));
    }
    return CompletableFuture.allOf(answers.toArray(CompletableFuture[]::new))
        .thenApply(
            all -> {
              var heard = new HashMap<Integer, List<GroupSummary>>();
              answers.stream()
                  .flatMap(answer -> answer.join().getCoordinatorsList().stream())
                  .forEach(one -> heard.put(one.getPartition(), one.getGroupsList()));
              if (!partly && heard.size() < coordinators.size()) {
                throw new ApiException(
                    Reason.REASON_NO_LEADER,
                    "Some partitions of %s have no leader, so the list would lack groups."
                        .formatted(Coordination.TOPIC));
              }
              return ListGroupsResponse.newBuilder()
                  .addAllGroups(
                      heard.values().stream()
                          .flatMap(List::stream)
                          .sorted(Comparator.comparing(GroupSummary::getName))
                          .toList())
                  .build();
            });
  }

  /** What the replicas of the partitions say of their logs. There must be at least one. */
  public CompletableFuture<ClusterReport> survey(List<Partition> partitions) {
    LongSummaryStatistics ids = partitions.stream().mapToLong(Partition::id).summaryStatistics();
    return cluster
        .reports()
        .survey(ids.getMin(), ids.getMax())
        .thenApplyAsync(Function.identity(), pool);
  }

  private CompletableFuture<ClusterReport> survey() {
    return cluster.reports().survey(0, Long.MAX_VALUE);
  }

  private static GroupsAnswer summarize(
      Map<Integer, Coordinator> led, Function<Coordinator, List<GroupSummary>> summarize) {
    GroupsAnswer.Builder answer = GroupsAnswer.newBuilder();
    led.forEach(
        (number, state) ->
            answer
                .addCoordinatorsBuilder()
                .setPartition(number)
                .addAllGroups(summarize.apply(state)));
    return answer.build();
  }

  private List<GroupSummary> summarize(Coordinator state, ClusterReport survey) {
    return state.groups().stream()
        .flatMap(row -> state.group(row.getName()).stream())
        .map(
            group -> {
              DescribeGroupResponse whole = describe(group, survey);
              return GroupSummary.newBuilder()
                  .setName(group.row().getName())
                  .setMembers(whole.getMembersCount())
                  .setPartitions(whole.getPartitionsCount())
                  .setLag(
                      whole.getPartitionsList().stream()
                          .mapToLong(DescribeGroupResponse.Partition::getLag)
                          .sum())
                  .setUnknownLags(
                      (int)
                          whole.getPartitionsList().stream().filter(each -> !each.hasLag()).count())
                  .build();
            })
        .toList();
  }

  private DescribeGroupResponse describe(Coordinator.GroupState group, ClusterReport survey) {
    var topics = new GroupTopics(group, cluster.metadataCache().current());
    DescribeGroupResponse.Builder response = DescribeGroupResponse.newBuilder();
    Table<String, Integer, String> owners = HashBasedTable.create();
    for (GroupRow.Member member : group.row().getMembersList()) {
      response.addMembersBuilder().setMemberId(member.getId()).addAllTopics(member.getTopicsList());
      HeartbeatResponse grants = GroupRows.grantsOf(group.row(), member.getId());
      for (Grant grant : Iterables.concat(grants.getAssignedList(), grants.getRevokedList())) {
        owners.put(grant.getTopicId(), grant.getPartition(), member.getId());
      }
    }
    Table<String, Integer, Position> offsets = HashBasedTable.create();
    topics.committed().forEach(at -> offsets.put(at.getTopicId(), at.getPartition(), at));
    for (TopicRecord topic : topics.all()) {
      for (int number = 0; number < topic.getPartitionsCount(); number++) {
        Position offset =
            offsets.row(topic.getId()).getOrDefault(number, Position.getDefaultInstance());
        response.addPartitions(
            describe(new Partition(topic, number), offset, survey)
                .setOwner(owners.row(topic.getId()).getOrDefault(number, "")));
      }
    }
    return response.build();
  }

  private static DescribeGroupResponse.Partition.Builder describe(
      Partition partition, Position offset, ClusterReport survey) {
    DescribeGroupResponse.Partition.Builder line =
        DescribeGroupResponse.Partition.newBuilder()
            .setTopic(partition.topic().getName())
            .setPartition(partition.number());
    if (offset.hasOffset()) {
      line.setOffset(offset.getOffset());
    }
    // A follower may be any distance behind.
    survey
        .bestInformed(partition)
        .filter(ReplicaReport::getLeader)
        .ifPresent(
            log -> {
              line.setEndOffset(log.getStableOffset());
              boolean voided =
                  offset.hasCursor()
                      && offset.getCursor().getRecoveries() < log.getCursor().getRecoveries();
              if (!voided && offset.getOffset() <= log.getEndOffset()) {
                long next = Math.max(offset.getOffset(), log.getStartOffset());
                line.setLag(Math.max(0, log.getStableOffset() - next));
              }
            });
    return line;
  }
}
