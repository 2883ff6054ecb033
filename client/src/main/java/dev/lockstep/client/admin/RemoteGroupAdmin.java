package dev.lockstep.client.admin;

import com.google.common.collect.ImmutableMap;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.DeleteGroupRequest;
import dev.lockstep.api.v1.DescribeGroupRequest;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.ListGroupsRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.HedgedCall;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** Internal: get a {@link GroupAdmin} from {@code Lockstep.admin().groups()}. */
public final class RemoteGroupAdmin implements GroupAdmin {
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  private final ClusterClient cluster;

  public RemoteGroupAdmin(ClusterClient cluster) {
    this.cluster = cluster;
  }

  @Override
  public List<GroupOverview> list() {
    return ask(GroupsGrpc.getListGroupsMethod(), ListGroupsRequest.getDefaultInstance())
        .await()
        .getGroupsList()
        .stream()
        .map(
            group ->
                new GroupOverview(
                    group.getName(),
                    group.getMembers(),
                    group.getPartitions(),
                    group.getLag(),
                    group.getUnknownLags()))
        .toList();
  }

  @Override
  public GroupStatus describe(String group) {
    DescribeGroupResponse answer =
        ask(
                GroupsGrpc.getDescribeGroupMethod(),
                DescribeGroupRequest.newBuilder().setGroup(group).build())
            .await();
    return new GroupStatus(
        group,
        answer.getMembersList().stream()
            .map(
                member ->
                    new GroupStatus.Member(
                        member.getMemberId(), List.copyOf(member.getTopicsList())))
            .toList(),
        answer.getPartitionsList().stream().map(RemoteGroupAdmin::partition).toList());
  }

  private static GroupStatus.Partition partition(DescribeGroupResponse.Partition wire) {
    return new GroupStatus.Partition(
        new TopicPartition(wire.getTopic(), wire.getPartition()),
        Optional.of(wire.getOwner()).filter(owner -> !owner.isEmpty()),
        optional(wire.hasOffset(), wire.getOffset()),
        optional(wire.hasEndOffset(), wire.getEndOffset()),
        optional(wire.hasLag(), wire.getLag()));
  }

  private static OptionalLong optional(boolean present, long value) {
    return present ? OptionalLong.of(value) : OptionalLong.empty();
  }

  @Override
  public Map<TopicPartition, Long> offsets(String group) {
    return fetch(group)
        .filter(offset -> !offset.getFromStart())
        .map(FetchOffsetsResponse.Offset::getPosition)
        .collect(
            ImmutableMap.toImmutableMap(
                at -> new TopicPartition(at.getTopic(), at.getPartition()), Position::getOffset));
  }

  /** With their topic ids and cursors, and with the starts of partitions that were added. */
  public List<Position> positions(String group) {
    return fetch(group).map(FetchOffsetsResponse.Offset::getPosition).toList();
  }

  private Stream<FetchOffsetsResponse.Offset> fetch(String group) {
    return ask(
            GroupsGrpc.getFetchOffsetsMethod(),
            FetchOffsetsRequest.newBuilder().setGroup(group).build())
        .await()
        .getOffsetsList()
        .stream()
        .filter(offset -> offset.getPosition().hasOffset());
  }

  @Override
  public void reset(String group, Map<TopicPartition, Long> offsets) {
    var ids = new HashMap<String, String>();
    var positions = new ArrayList<Position>();
    offsets.forEach(
        (partition, offset) ->
            positions.add(
                Position.newBuilder()
                    .setTopic(partition.topic())
                    .setTopicId(
                        ids.computeIfAbsent(
                            partition.topic(),
                            name -> new RemoteAdmin(cluster).describeTopic(name).topic().id()))
                    .setPartition(partition.partition())
                    .setOffset(offset)
                    .build()));
    checkInRange(offsets);
    setPositions(group, positions);
  }

  private void checkInRange(Map<TopicPartition, Long> offsets) {
    try (Consumer consumer = new ConsumerBuilder(cluster).build()) {
      Map<TopicPartition, Long> starts = consumer.beginningOffsets(offsets.keySet());
      Map<TopicPartition, Long> ends = consumer.endOffsets(offsets.keySet());
      offsets.forEach(
          (partition, offset) -> {
            long start = starts.getOrDefault(partition, 0L);
            long end = ends.getOrDefault(partition, 0L);
            if (offset < start || offset > end) {
              throw new OffsetOutOfRangeException(partition, offset, start, end);
            }
          });
    }
  }

  public void setPositions(String group, List<Position> positions) {
    var request = CommitOffsetsRequest.newBuilder().setGroup(group);
    positions.forEach(position -> request.addOffsetsBuilder().setPosition(position));
    ask(GroupsGrpc.getCommitOffsetsMethod(), request.build()).await();
  }

  @Override
  public void delete(String group) {
    var call =
        ask(
            GroupsGrpc.getDeleteGroupMethod(),
            DeleteGroupRequest.newBuilder().setGroup(group).build());
    try {
      call.await();
    } catch (LockstepException e) {
      boolean deletedByEarlierAttempt = e.reason() == Reason.UNKNOWN_GROUP && call.wasRepeated();
      if (!deletedByEarlierAttempt) {
        throw e;
      }
    }
  }

  private <Q, A> HedgedCall<Q, A> ask(MethodDescriptor<Q, A> method, Q request) {
    return cluster.askLiveNode(method, request, PATIENCE);
  }
}
