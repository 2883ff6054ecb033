package dev.lockstep.server.listener.kafka.api;

import com.google.common.base.Strings;
import com.google.common.primitives.Ints;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.KafkaClient;
import dev.lockstep.server.broker.CoordinatorViewApi;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData.Assignment;
import org.apache.kafka.common.message.DescribeGroupsResponseData;

/** A group as Kafka's tools know it. A native group shows as one of KIP-848. */
final class GroupDescriptions {
  /** Members share their subscriptions, but an answer repeats them for each. */
  private static final int MAX_LISTED_SUBSCRIPTION_BYTES = 8 << 20;

  private GroupDescriptions() {}

  /** As in Kafka, one that has only ever had offsets is classic. */
  static GroupType typeOf(GroupRow group) {
    return group.hasClassic() || group.getLastMemberNumber() == 0
        ? GroupType.CLASSIC
        : GroupType.CONSUMER;
  }

  static String protocolTypeOf(GroupRow group) {
    return typeOf(group) == GroupType.CLASSIC
        ? group.getClassic().getProtocolType()
        : ConsumerMetadata.PROTOCOL_TYPE;
  }

  static GroupState stateOf(GroupRow group) {
    if (group.getMembersCount() > 0) {
      boolean handingOver =
          group.getTopicsList().stream()
              .flatMap(topic -> topic.getSeatsList().stream())
              .anyMatch(seat -> seat.getHeir() != 0);
      return handingOver || group.getUnbalancedAt() != 0
          ? GroupState.RECONCILING
          : GroupState.STABLE;
    }
    return switch (group.getClassic().getState()) {
      case EMPTY, UNRECOGNIZED -> GroupState.EMPTY;
      case PREPARING_REBALANCE -> GroupState.PREPARING_REBALANCE;
      case COMPLETING_REBALANCE -> GroupState.COMPLETING_REBALANCE;
      case STABLE -> GroupState.STABLE;
    };
  }

  /** During a rebalance there is no protocol, and so no subscription to show. */
  static void describeClassic(
      CoordinatorViewApi.Group group, DescribeGroupsResponseData.DescribedGroup answer) {
    GroupState state = stateOf(group.row());
    String protocol = group.row().getClassic().getProtocol();
    answer
        .setGroupState(state.toString())
        .setProtocolType(protocolTypeOf(group.row()))
        .setProtocolData(state == GroupState.STABLE ? protocol : "");
    for (ClassicMember member : group.classicMembers()) {
      var described =
          new DescribeGroupsResponseData.DescribedGroupMember()
              .setMemberId(member.getId())
              .setGroupInstanceId(Strings.emptyToNull(member.getClient().getInstanceId()))
              .setClientId(member.getClient().getClientId())
              .setClientHost(hostOf(member.getClient()));
      described.setMemberAssignment(member.getAssignment().getOpaque().toByteArray());
      if (state == GroupState.STABLE) {
        member.getProtocolsList().stream()
            .filter(offered -> offered.getName().equals(protocol))
            .findFirst()
            .ifPresent(chosen -> described.setMemberMetadata(chosen.getMetadata().toByteArray()));
      }
      answer.members().add(described);
    }
  }

  /** The group has no epoch of its own, so that of its newest member stands in. */
  static void describeConsumer(
      CoordinatorViewApi.Group group, ConsumerGroupDescribeResponseData.DescribedGroup answer) {
    GroupRow row = group.row();
    int epoch = Ints.saturatedCast(row.getLastMemberNumber());
    answer
        .setGroupState(stateOf(row).toString())
        .setGroupEpoch(epoch)
        .setAssignmentEpoch(epoch)
        .setAssignorName(ConsumerGroupRequests.ASSIGNOR);
    var owned = assignmentsBy(row, GroupRow.Seat::getOwner);
    var targets =
        assignmentsBy(row, seat -> seat.getHeir() == 0 ? seat.getOwner() : seat.getHeir());
    int room = MAX_LISTED_SUBSCRIPTION_BYTES;
    for (GroupRow.Member member : row.getMembersList()) {
      KafkaClient client = member.getKafkaClient();
      List<String> topics = room > 0 ? group.topicsOf(member) : List.of();
      room -= topics.stream().mapToInt(name -> name.length() + 1).sum();
      answer
          .members()
          .add(
              new ConsumerGroupDescribeResponseData.Member()
                  .setMemberId(member.getId())
                  .setInstanceId(Strings.emptyToNull(client.getInstanceId()))
                  .setMemberEpoch(group.epochOf(member))
                  .setClientId(group.nameOf(member))
                  .setClientHost(hostOf(client))
                  .setMemberType((byte) 1)
                  .setSubscribedTopicNames(topics)
                  .setAssignment(owned.getOrDefault(member.getNumber(), new Assignment()))
                  .setTargetAssignment(targets.getOrDefault(member.getNumber(), new Assignment())));
    }
  }

  /** By member number. */
  private static Map<Long, Assignment> assignmentsBy(
      GroupRow group, Function<GroupRow.Seat, Long> memberOf) {
    var assignments = new HashMap<Long, Assignment>();
    for (GroupRow.Topic topic : group.getTopicsList()) {
      IntStream.range(0, topic.getSeatsCount())
          .boxed()
          .collect(Collectors.groupingBy(number -> memberOf.apply(topic.getSeats(number))))
          .forEach(
              (member, partitions) ->
                  assignments
                      .computeIfAbsent(member, absent -> new Assignment())
                      .topicPartitions()
                      .add(
                          new ConsumerGroupDescribeResponseData.TopicPartitions()
                              .setTopicName(topic.getShape().getName())
                              .setTopicId(TopicIds.toKafka(topic.getShape().getId()))
                              .setPartitions(partitions)));
    }
    return assignments;
  }

  /** In the form that Kafka gives it. */
  private static String hostOf(KafkaClient client) {
    return client.getHost().isEmpty() || client.getHost().startsWith("/")
        ? client.getHost()
        : "/" + client.getHost();
  }
}
