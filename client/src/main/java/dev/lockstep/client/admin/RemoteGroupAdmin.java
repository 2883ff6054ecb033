package dev.lockstep.client.admin;

import static dev.lockstep.client.admin.AdminResponses.optional;
import static dev.lockstep.client.admin.AdminResponses.unlessEmpty;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.DeleteGroupRequest;
import dev.lockstep.api.v1.DescribeGroupRequest;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.ListGroupsRequest;
import dev.lockstep.api.v1.ListGroupsResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.Pages;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

record RemoteGroupAdmin(ClusterClient cluster) implements GroupAdmin {

  @Override
  public List<GroupOverview> list() {
    var request = ListGroupsRequest.newBuilder();
    return Pages.merge(
            ListGroupsResponse.newBuilder(),
            token ->
                cluster.call(GroupsGrpc.getListGroupsMethod(), request.setPageToken(token).build()),
            ListGroupsResponse::getNextPageToken)
        .getGroupsList()
        .stream()
        .map(
            group ->
                new GroupOverview(
                    group.getName(),
                    group.getMembers(),
                    group.getPartitions(),
                    group.getLag(),
                    group.getUnknownLags(),
                    duration(group.hasLagMs(), group.getLagMs())))
        .toList();
  }

  @Override
  public GroupStatus describe(String group) {
    var request = DescribeGroupRequest.newBuilder().setGroup(group);
    var answer =
        Pages.merge(
            DescribeGroupResponse.newBuilder(),
            token ->
                cluster.call(
                    GroupsGrpc.getDescribeGroupMethod(), request.setPageToken(token).build()),
            DescribeGroupResponse::getNextPageToken);
    return new GroupStatus(
        group,
        answer.getMembersList().stream()
            .map(
                member ->
                    new GroupStatus.Member(
                        member.getMemberId(),
                        List.copyOf(member.getTopicsList()),
                        unlessEmpty(member.getName()),
                        unlessEmpty(member.getHost())))
            .toList(),
        answer.getPartitionsList().stream().map(RemoteGroupAdmin::partition).toList());
  }

  private static GroupStatus.Partition partition(DescribeGroupResponse.Partition wire) {
    return new GroupStatus.Partition(
        new TopicPartition(wire.getTopic(), wire.getPartition()),
        unlessEmpty(wire.getOwner()),
        optional(wire.hasOffset(), wire.getOffset()),
        optional(wire.hasEndOffset(), wire.getEndOffset()),
        optional(wire.hasLag(), wire.getLag()),
        wire.getMissedDelete(),
        // Release 0.1.0 counts lag up to the last stable offset, and gives no other end.
        optional(wire.hasEndOffset(), Math.max(wire.getEndOffset(), wire.getHighWatermark())),
        duration(wire.hasLagMs(), wire.getLagMs()),
        wire.hasBlockedBy() ? Optional.of(wire.getBlockedBy()) : Optional.empty());
  }

  private static Optional<Duration> duration(boolean present, long millis) {
    return present ? Optional.of(Duration.ofMillis(millis)) : Optional.empty();
  }

  @Override
  public Map<TopicPartition, Long> offsets(String group) {
    var request = FetchOffsetsRequest.newBuilder().setGroup(group);
    return Pages.merge(
            FetchOffsetsResponse.newBuilder(),
            token ->
                cluster.call(
                    GroupsGrpc.getFetchOffsetsMethod(), request.setPageToken(token).build()),
            FetchOffsetsResponse::getNextPageToken)
        .getOffsetsList()
        .stream()
        .filter(offset -> offset.getPosition().hasOffset() && !offset.getFromStart())
        .map(FetchOffsetsResponse.Offset::getPosition)
        .collect(
            Collectors.collectingAndThen(
                Collectors.toMap(
                    at -> new TopicPartition(at.getTopic(), at.getPartition()),
                    Position::getOffset,
                    (first, again) -> first,
                    LinkedHashMap::new),
                Collections::unmodifiableMap));
  }

  @Override
  public void reset(String group, Map<TopicPartition, Long> offsets) {
    var ids = new HashMap<String, String>();
    var admin = new RemoteAdmin(cluster);
    var request = CommitOffsetsRequest.newBuilder().setGroup(group);
    offsets.forEach(
        (partition, offset) -> {
          String id =
              ids.computeIfAbsent(
                  partition.topic(), name -> admin.describeTopic(name).topic().id());
          request
              .addOffsetsBuilder()
              .getPositionBuilder()
              .setTopic(partition.topic())
              .setTopicId(id)
              .setPartition(partition.partition())
              .setOffset(offset);
        });
    checkInRange(offsets);
    cluster.call(GroupsGrpc.getCommitOffsetsMethod(), request.build());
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

  @Override
  public void delete(String group) {
    var request = DeleteGroupRequest.newBuilder().setGroup(group).build();
    cluster
        .askLiveNode(GroupsGrpc.getDeleteGroupMethod(), request)
        .awaitDeletion(Reason.UNKNOWN_GROUP);
  }
}
