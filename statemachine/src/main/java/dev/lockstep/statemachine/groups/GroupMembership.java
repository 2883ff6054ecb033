package dev.lockstep.statemachine.groups;

import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Coordination.GroupLimits;
import dev.lockstep.wire.UserText;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The members of native groups and those of KIP-848, and the partitions that they own. Refusals are
 * {@link ApiException}s.
 */
public record GroupMembership(GroupTable groups, InitialShapes initialShapes) {
  /** Replicas must agree on it. Beyond it, a delayed join lasts for one session timeout. */
  private static final int MAX_DEPARTED = 16;

  public void heartbeat(Attend attend, ApplyContext context) {
    HeartbeatRequest heartbeat = attend.getHeartbeat();
    GroupRow before = groups.get(heartbeat.getGroup());
    if (before.getClassic().getMembers() > 0
        || (before.getMembersCount() > 0
            && before.getMembers(0).hasKafkaClient() != attend.hasKafkaClient())) {
      throw heartbeat.getJoin()
          ? GroupRows.otherProtocol(before.getName())
          : GroupRows.expelled(before.getName(), heartbeat.getMemberId());
    }
    GroupRow.Builder group = before.toBuilder().clearClassic();
    if (attend.hasKafkaClient()) {
      // Kafka's consumers keep their id when they join again.
      group.clearDeparted();
      StaticMembers.takeOver(group, attend);
    }
    GroupLimits limits =
        attend.hasKafkaClient() ? Coordination.KIP_848_GROUP : Coordination.NATIVE_GROUP;
    GroupRow.Member.Builder member = findOrJoin(group, heartbeat, limits);
    if (attend.hasKafkaClient() && heartbeat.getJoin()) {
      member.setKafkaClient(attend.getKafkaClient()).clearReplaceable();
    }
    boolean needsRebalance = Subscriptions.change(group, member, heartbeat.getTopicsList());
    if (attend.hasKafkaClient() && (needsRebalance || heartbeat.getJoin())) {
      checkMembershipBytes(group);
    }
    needsRebalance |= addPartitions(group, attend.getShapesList());
    if (needsRebalance) {
      group.setUnbalancedAt(context.index());
    }
    var assignor = new Assignor(group, context.index());
    assignor.assignUnowned();
    heartbeat.getReleasedList().forEach(grant -> assignor.release(member.getNumber(), grant));
    assignor.dropEmptyTopics();
    checkSize(group, limits);
    initialShapes.note(group, attend.getShapesList(), context);
    groups.put(group, context);
  }

  private static GroupRow.Member.Builder findOrJoin(
      GroupRow.Builder group, HeartbeatRequest heartbeat, GroupLimits limits) {
    for (GroupRow.Member.Builder member : group.getMembersBuilderList()) {
      if (member.getId().equals(heartbeat.getMemberId())) {
        return member;
      }
    }
    if (!heartbeat.getJoin() || group.getDepartedList().contains(heartbeat.getMemberId())) {
      throw GroupRows.expelled(group.getName(), heartbeat.getMemberId());
    }
    Coordination.checkLimit(group.getMembersCount() + 1, limits.members(), "members in a group");
    return group
        .setLastMemberNumber(group.getLastMemberNumber() + 1)
        .addMembersBuilder()
        .setId(heartbeat.getMemberId())
        .setNumber(group.getLastMemberNumber())
        .setSessionTimeoutMs(heartbeat.getSessionTimeoutMs());
  }

  private static void checkMembershipBytes(GroupRow.Builder group) {
    Coordination.checkLimit(
        Stream.concat(group.getMembersList().stream(), group.getSubscriptionsList().stream())
            .mapToInt(MessageLite::getSerializedSize)
            .sum(),
        Coordination.MAX_MEMBERSHIP_BYTES,
        "bytes in the ids and the different subscriptions of a group's members");
  }

  /** Adds an unowned assignment for each new partition. Returns whether any were added. */
  private static boolean addPartitions(GroupRow.Builder group, List<TopicShape> shapes) {
    var topics = new TreeMap<String, GroupRow.Topic>();
    group.getTopicsList().forEach(topic -> topics.put(topic.getShape().getName(), topic));
    boolean grown = false;
    for (TopicShape shape : shapes) {
      GroupRow.Topic known =
          topics.getOrDefault(shape.getName(), GroupRow.Topic.getDefaultInstance());
      if (!GroupRows.covers(known.getShape(), shape)) {
        GroupRow.Topic.Builder topic =
            known.getShape().getId().equals(shape.getId())
                ? known.toBuilder()
                : GroupRow.Topic.newBuilder();
        topic.addAllSeats(
            Collections.nCopies(
                shape.getPartitions() - topic.getSeatsCount(), GroupRow.Seat.getDefaultInstance()));
        topics.put(shape.getName(), topic.setShape(shape).build());
        grown = true;
      }
    }
    group.clearTopics().addAllTopics(topics.values());
    return grown;
  }

  /** Topics that are being given up count apart, so that a full group can change to others. */
  private static void checkSize(GroupRow.Builder group, GroupLimits limits) {
    Set<String> wanted = Subscriptions.subscribersByTopic(group).keySet();
    Map<Boolean, List<GroupRow.Topic>> byWanted =
        group.getTopicsList().stream()
            .collect(
                Collectors.partitioningBy(topic -> wanted.contains(topic.getShape().getName())));
    for (List<GroupRow.Topic> topics : byWanted.values()) {
      Coordination.checkLimit(topics.size(), limits.topics(), "topics in a group");
      Coordination.checkLimit(
          topics.stream().mapToInt(GroupRow.Topic::getSeatsCount).sum(),
          limits.partitions(),
          "partitions in a group");
    }
  }

  public void leave(LeaveGroupRequest leave, ApplyContext context) {
    GroupRow before = groups.get(leave.getGroup());
    GroupRows.member(before, leave.getMemberId())
        .ifPresent(
            member -> {
              GroupRow.Builder group =
                  before.toBuilder().removeMembers(before.getMembersList().indexOf(member));
              List<String> departed = before.getDepartedList();
              group
                  .clearDeparted()
                  .addAllDeparted(
                      departed.subList(
                          Math.max(0, departed.size() + 1 - MAX_DEPARTED), departed.size()))
                  .addDeparted(member.getId());
              Subscriptions.dropUnused(group);
              var assignor = new Assignor(group, context.index());
              assignor.assignUnowned();
              assignor.dropEmptyTopics();
              groups.put(group, context);
            });
  }

  public void leaveStatically(LeaveGroupRequest leave, ApplyContext context) {
    GroupRow.Builder group = groups.get(leave.getGroup()).toBuilder();
    if (StaticMembers.markReplaceable(group, leave.getMemberId())) {
      groups.put(group, context);
    }
  }

  public void rebalance(String name, ApplyContext context) {
    GroupRow.Builder group = groups.get(name).toBuilder();
    if (group.getMembersCount() > 0) {
      new Assignor(group, context.index()).balance();
      groups.put(group.clearUnbalancedAt(), context);
    }
  }

  /** Throws unless the commit is from the owner of all its partitions. */
  public void checkOwner(CommitOffsetsRequest commit) {
    GroupRow group = groups.get(commit.getGroup());
    Optional<GroupRow.Member> member = GroupRows.member(group, commit.getMemberId());
    for (CommitOffsetsRequest.Offset offset : commit.getOffsetsList()) {
      Position position = offset.getPosition();
      Grant grant =
          Grant.newBuilder()
              .setTopicId(position.getTopicId())
              .setPartition(position.getPartition())
              .setNumber(offset.getGrant())
              .build();
      if (member.isEmpty()
          || group.getTopicsList().stream()
              .noneMatch(topic -> GroupRows.owns(topic, member.get().getNumber(), grant))) {
        throw new ApiException(
            Reason.REASON_NOT_OWNER,
            "Member %s of group %s does not own partition %s of %s%s. No offset was committed."
                .formatted(
                    UserText.quote(commit.getMemberId()),
                    UserText.quote(group.getName()),
                    position.getPartition(),
                    UserText.quote(position.getTopic()),
                    member.isEmpty() ? ": it has left, or was silent for too long" : ""));
      }
    }
  }
}
