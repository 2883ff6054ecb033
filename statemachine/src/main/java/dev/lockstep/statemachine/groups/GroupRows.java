package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.HeartbeatResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.GroupRowOrBuilder;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;

/** Queries on a consumer group's row. */
public final class GroupRows {
  private GroupRows() {}

  public static Optional<GroupRow.Member> member(GroupRowOrBuilder group, String id) {
    return group.getMembersList().stream().filter(member -> member.getId().equals(id)).findFirst();
  }

  /** The names of the topics that the member subscribes to. */
  public static List<String> topicsOf(GroupRowOrBuilder group, GroupRow.MemberOrBuilder member) {
    return member.getSubscription() == 0
        ? member.getTopicsList()
        : group.getSubscriptions(member.getSubscription() - 1).getTopicsList();
  }

  /** What operators know the member by. Empty if it gave no name. */
  public static String nameOf(GroupRow.Member member) {
    return member.hasKafkaClient() ? member.getKafkaClient().getClientId() : member.getName();
  }

  /** Of any protocol. */
  public static int memberCount(GroupRowOrBuilder group) {
    return group.getMembersCount() + group.getClassic().getMembers();
  }

  /** What a member of KIP-848 is told as its epoch. It is positive, and new for each join. */
  public static int epochOf(GroupRow.Member member) {
    return (int) ((member.getNumber() - 1) % Integer.MAX_VALUE) + 1;
  }

  public static ApiException unknownGroup(String group) {
    return new ApiException(
        Reason.REASON_UNKNOWN_GROUP,
        "There is no group " + UserText.quote(group) + ". Check the name.");
  }

  public static ApiException otherProtocol(String group) {
    return new ApiException(
        Reason.REASON_GROUP_PROTOCOL,
        "The members of group %s speak another protocol. Stop them first, or use another group."
            .formatted(UserText.quote(group)));
  }

  public static ApiException expelled(String group, String member) {
    return new ApiException(
        Reason.REASON_UNKNOWN_MEMBER,
        "%s is not a member of group %s: it has left, or was silent for longer than its session timeout."
            .formatted(UserText.quote(member), UserText.quote(group)));
  }

  /** Whether the group has been empty and unchanged for {@link Coordination#IDLE_EXPIRY}. */
  public static boolean isIdle(GroupRow group, long timeMs) {
    return memberCount(group) == 0
        && timeMs - group.getUsedMs() > Coordination.IDLE_EXPIRY.toMillis();
  }

  /** Whether applying the heartbeat could change the row. */
  public static boolean isNews(GroupRow group, Attend attend) {
    HeartbeatRequest heartbeat = attend.getHeartbeat();
    String name = heartbeat.getMemberName();
    return heartbeat.getReleasedCount() > 0
        || member(group, heartbeat.getMemberId())
            .filter(member -> topicsOf(group, member).equals(heartbeat.getTopicsList()))
            .filter(member -> !member.getReplaceable())
            .filter(member -> name.isEmpty() || name.equals(member.getName()))
            .isEmpty()
        || !coversAll(group.getTopicsList(), attend.getShapesList());
  }

  /** Both are ordered by name. Out of order, a shape only passes for news. */
  private static boolean coversAll(List<GroupRow.Topic> topics, List<TopicShape> shapes) {
    int covered = 0;
    for (GroupRow.Topic topic : topics) {
      if (covered < shapes.size() && covers(topic.getShape(), shapes.get(covered))) {
        covered++;
      }
    }
    return covered == shapes.size();
  }

  /** Whether the first is the same topic with no fewer partitions, or a later one of that name. */
  static boolean covers(TopicShape known, TopicShape other) {
    return known.getName().equals(other.getName())
        && (known.getSerial() > other.getSerial()
            || (known.getId().equals(other.getId())
                && known.getPartitions() >= other.getPartitions()));
  }

  public static HeartbeatResponse grantsOf(GroupRow group, String memberId) {
    GroupRow.Member member =
        member(group, memberId).orElseThrow(() -> expelled(group.getName(), memberId));
    HeartbeatResponse.Builder grants = HeartbeatResponse.newBuilder();
    var subscribed = new HashSet<>(topicsOf(group, member));
    for (GroupRow.Topic topic : group.getTopicsList()) {
      boolean wanted = subscribed.contains(topic.getShape().getName());
      for (int partition = 0; partition < topic.getSeatsCount(); partition++) {
        GroupRow.Seat assignment = topic.getSeats(partition);
        if (assignment.getOwner() == member.getNumber()) {
          (wanted && assignment.getHeir() == 0
                  ? grants.addAssignedBuilder()
                  : grants.addRevokedBuilder())
              .setTopic(topic.getShape().getName())
              .setTopicId(topic.getShape().getId())
              .setPartition(partition)
              .setNumber(assignment.getGrant());
        }
      }
    }
    return grants.build();
  }

  static boolean owns(GroupRow.TopicOrBuilder topic, long member, Grant grant) {
    return topic.getShape().getId().equals(grant.getTopicId())
        && grant.getPartition() >= 0
        && grant.getPartition() < topic.getSeatsCount()
        && topic.getSeats(grant.getPartition()).getOwner() == member
        && topic.getSeats(grant.getPartition()).getGrant() == grant.getNumber();
  }

  public static boolean reads(GroupRow group, String topicId) {
    return group.getTopicsList().stream()
        .anyMatch(topic -> topic.getShape().getId().equals(topicId));
  }
}
