package dev.lockstep.server.coordinator;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.api.v1.ListGroupsResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.GroupsAnswer;
import dev.lockstep.internal.peer.GroupsCall;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.state.ClassicAssignment;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Describes consumer groups, with their lag behind the ends of their partitions. */
public final class ConsumerLag {
  private static final Duration TIMEOUT = Duration.ofSeconds(3);

  /** A thousand members with hundreds of topics each would not fit an answer. */
  private static final int MAX_LISTED_SUBSCRIPTION_BYTES = 1 << 20;

  private final Cluster cluster;
  private final CoordinatorLocator locator;
  private final PeerRpc rpc;
  private final Executor pool;

  ConsumerLag(Cluster cluster, CoordinatorLocator locator, PeerRpc rpc, Executor pool) {
    this.cluster = cluster;
    this.locator = locator;
    this.rpc = rpc;
    this.pool = pool;
    rpc.serve(
        Frame.BodyCase.GROUPS, call -> ofLed().thenApply(Frame.newBuilder()::setGroupsAnswer));
  }

  /** Whether the offset's topic still exists, and is not a later one of its name. */
  public static boolean isLive(Position position, ClusterMetadata metadata) {
    TopicRecord topic = metadata.topics().get(position.getTopic());
    return topic != null && topic.getId().equals(position.getTopicId());
  }

  public CompletableFuture<DescribeGroupResponse> describe(Coordinator.GroupState group) {
    return cluster.reports().collectAll().thenApplyAsync(report -> describe(group, report), pool);
  }

  /** The groups whose coordinators this node leads. Without any, it asks no other node. */
  public CompletableFuture<GroupsAnswer> ofLed() {
    var led = new TreeMap<Integer, Coordinator>();
    for (Partition coordinator : locator.known()) {
      cluster
          .routing()
          .ledReplica(coordinator)
          .flatMap(Replica::partitionLog)
          .ifPresent(log -> led.put(coordinator.number(), Coordinator.of(log)));
    }
    if (led.values().stream().allMatch(state -> state.groups().isEmpty())) {
      return CompletableFuture.completedFuture(summarize(led, ClusterReport.EMPTY));
    }
    return cluster.reports().collectAll().thenApplyAsync(report -> summarize(led, report), pool);
  }

  /** Unless {@code partly}, it fails if a coordinator has no leader that answers. */
  public CompletableFuture<ListGroupsResponse> ofAll(boolean partly) {
    int required = partly ? 0 : locator.known().size();
    var call = Frame.newBuilder().setGroups(GroupsCall.getDefaultInstance());
    return locator.known().isEmpty()
        ? CompletableFuture.completedFuture(ListGroupsResponse.getDefaultInstance())
        : rpc.askAll(call, TIMEOUT, Frame::getGroupsAnswer)
            .successful()
            .thenApply(answers -> merge(answers.values(), required));
  }

  private static ListGroupsResponse merge(Collection<GroupsAnswer> answers, int required) {
    var byCoordinator = new HashMap<Integer, List<GroupSummary>>();
    answers.stream()
        .flatMap(answer -> answer.getCoordinatorsList().stream())
        .forEach(one -> byCoordinator.put(one.getPartition(), one.getGroupsList()));
    if (byCoordinator.size() < required) {
      throw new ApiException(
          Reason.REASON_NO_LEADER,
          "Some partitions of %s have no leader, so the list would lack groups."
              .formatted(Coordination.TOPIC));
    }
    ListGroupsResponse.Builder response = ListGroupsResponse.newBuilder();
    byCoordinator.values().stream()
        .flatMap(List::stream)
        .sorted(Comparator.comparing(GroupSummary::getName))
        .forEach(response::addGroups);
    return response.build();
  }

  /** The replicas' reports on these partitions. There must be at least one. */
  public CompletableFuture<ClusterReport> survey(List<Partition> partitions) {
    LongSummaryStatistics ids = partitions.stream().mapToLong(Partition::id).summaryStatistics();
    return cluster
        .reports()
        .survey(ids.getMin(), ids.getMax())
        .thenApplyAsync(Function.identity(), pool);
  }

  private GroupsAnswer summarize(Map<Integer, Coordinator> led, ClusterReport report) {
    GroupsAnswer.Builder answer = GroupsAnswer.newBuilder();
    for (var entry : led.entrySet()) {
      var coordinator = answer.addCoordinatorsBuilder().setPartition(entry.getKey());
      for (Coordinator.GroupState group : GroupTopics.groupsOf(entry.getValue())) {
        coordinator.addGroups(summarize(group.row().getName(), describe(group, report)));
      }
    }
    return answer.build();
  }

  private static GroupSummary summarize(String name, DescribeGroupResponse group) {
    var partitions = group.getPartitionsList();
    return GroupSummary.newBuilder()
        .setName(name)
        .setMembers(group.getMembersCount())
        .setPartitions(partitions.size())
        .setLag(partitions.stream().mapToLong(DescribeGroupResponse.Partition::getLag).sum())
        .setMissedDeletes((int) partitions.stream().filter(each -> each.getMissedDelete()).count())
        .setUnknownLags((int) partitions.stream().filter(each -> !each.hasLag()).count())
        .build();
  }

  private DescribeGroupResponse describe(Coordinator.GroupState group, ClusterReport report) {
    var topics = new GroupTopics(group, cluster.metadata());
    DescribeGroupResponse.Builder response = DescribeGroupResponse.newBuilder();
    Table<String, Integer, String> owners = HashBasedTable.create();
    var ids = new HashMap<Long, String>();
    int room = MAX_LISTED_SUBSCRIPTION_BYTES;
    for (GroupRow.Member member : group.row().getMembersList()) {
      room = addMember(response, member.getId(), GroupRows.topicsOf(group.row(), member), room);
      ids.put(member.getNumber(), member.getId());
    }
    for (GroupRow.Topic topic : group.row().getTopicsList()) {
      for (int number = 0; number < topic.getSeatsCount(); number++) {
        owners.put(
            topic.getShape().getId(),
            number,
            ids.getOrDefault(topic.getSeats(number).getOwner(), ""));
      }
    }
    for (ClassicMember member : group.classicMembers()) {
      room = addMember(response, member.getId(), member.getTopicsList(), room);
      for (ClassicAssignment.Topic assigned : member.getAssignment().getTopicsList()) {
        Optional.ofNullable(topics.metadata().topics().get(assigned.getName()))
            .ifPresent(
                topic ->
                    assigned
                        .getPartitionsList()
                        .forEach(number -> owners.put(topic.getId(), number, member.getId())));
      }
    }
    Set<Position> missedDeletes =
        group.offsets().stream()
            .filter(row -> row.getKafka().getMissedDelete())
            .map(OffsetRow::getPosition)
            .collect(Collectors.toSet());
    Table<String, Integer, Position> offsets = HashBasedTable.create();
    topics.committed().forEach(at -> offsets.put(at.getTopicId(), at.getPartition(), at));
    for (TopicRecord topic : topics.all()) {
      for (int number = 0; number < topic.getPartitionsCount(); number++) {
        Position offset =
            offsets.row(topic.getId()).getOrDefault(number, Position.getDefaultInstance());
        response.addPartitions(
            describe(new Partition(topic, number), offset, report)
                .setMissedDelete(missedDeletes.contains(offset))
                .setOwner(owners.row(topic.getId()).getOrDefault(number, "")));
      }
    }
    return response.build();
  }

  /** Returns the room that is left for the topics of further members. */
  private static int addMember(
      DescribeGroupResponse.Builder response, String id, List<String> topics, int room) {
    DescribeGroupResponse.Member.Builder member = response.addMembersBuilder().setMemberId(id);
    return room > 0 ? room - member.addAllTopics(topics).build().getSerializedSize() : room;
  }

  private static DescribeGroupResponse.Partition.Builder describe(
      Partition partition, Position offset, ClusterReport report) {
    DescribeGroupResponse.Partition.Builder description =
        DescribeGroupResponse.Partition.newBuilder()
            .setTopic(partition.topic().getName())
            .setPartition(partition.number());
    if (offset.hasOffset()) {
      description.setOffset(offset.getOffset());
    }
    // A follower may be any distance behind.
    ReplicaReport log = report.bestInformed(partition).orElse(ReplicaReport.getDefaultInstance());
    if (log.getLeader()) {
      description.setEndOffset(log.getStableOffset());
      boolean invalidated =
          offset.hasCursor()
              && offset.getCursor().getRecoveries() < log.getCursor().getRecoveries();
      if (!invalidated && offset.getOffset() <= log.getEndOffset()) {
        long next = Math.max(offset.getOffset(), log.getStartOffset());
        description.setLag(Math.max(0, log.getStableOffset() - next));
      }
    }
    return description;
  }
}
