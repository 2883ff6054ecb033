package dev.lockstep.statemachine.groups;

import com.google.common.collect.Iterables;
import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.MemberChange;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.store.StorageException;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Coordination.GroupLimits;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Changes of one group's members. What costs as much as the group has partitions is done once, at
 * the end. Refusals are {@link ApiException}s.
 */
final class GroupEdit {
  /** Replicas must agree on it. Beyond it, a delayed join lasts for one session timeout. */
  private static final int MAX_DEPARTED = 16;

  private record Release(long member, List<Grant> grants) {}

  private final GroupRow.Builder group;
  private final ApplyContext context;
  private final List<Release> releases = new ArrayList<>();

  /** The heartbeats that have named their topics. */
  private final List<Attend> subscriptions = new ArrayList<>();

  private GroupLimits limits = Coordination.NATIVE_GROUP;
  private boolean changed;
  private boolean mayHaveGrown;

  GroupEdit(GroupRow.Builder group, ApplyContext context) {
    this.group = group;
    this.context = context;
  }

  void apply(MemberChange change) {
    switch (change.getKindCase()) {
      case ATTEND -> {
        if (change.getSameTopics()) {
          attend(
              change.getAttend(),
              subscriptions.get(subscriptions.size() - 1).getHeartbeat().getTopicsList());
        } else {
          attend(change.getAttend());
        }
      }
      case LEAVE -> leave(change.getLeave().getMemberId());
      case STATIC_LEAVE -> leaveStatically(change.getStaticLeave().getMemberId());
      case KIND_NOT_SET ->
          throw new StorageException(
              "A command holds a change of a group that this replica cannot apply. Upgrade this node.");
    }
  }

  void attend(Attend attend) {
    attend(attend, attend.getHeartbeat().getTopicsList());
    subscriptions.add(attend);
    if (addPartitions(group, attend.getShapesList())) {
      group.setUnbalancedAt(context.index());
    }
  }

  private void attend(Attend attend, List<String> topics) {
    HeartbeatRequest heartbeat = attend.getHeartbeat();
    if (group.getClassic().getMembers() > 0
        || (group.getMembersCount() > 0
            && group.getMembersOrBuilder(0).hasKafkaClient() != attend.hasKafkaClient())) {
      throw heartbeat.getJoin()
          ? GroupRows.otherProtocol(group.getName())
          : GroupRows.expelled(group.getName(), heartbeat.getMemberId());
    }
    group.clearClassic().setKafkaConsumers(attend.hasKafkaClient());
    if (attend.hasKafkaClient()) {
      // Kafka's consumers keep their id when they join again.
      group.clearDeparted();
      StaticMembers.takeOver(group, attend);
    }
    limits = attend.hasKafkaClient() ? Coordination.KIP_848_GROUP : Coordination.NATIVE_GROUP;
    GroupRow.Member.Builder member = findOrJoin(group, heartbeat, limits);
    if (attend.hasKafkaClient() && heartbeat.getJoin()) {
      member.setKafkaClient(attend.getKafkaClient()).clearReplaceable();
      mayHaveGrown = true;
    }
    // A leader of 0.1.0 passes the name on as an unknown field, and its replicas ignore it.
    if (context.level() >= CommandLevels.V3 && !heartbeat.getMemberName().isEmpty()) {
      member.setName(heartbeat.getMemberName());
    }
    if (Subscriptions.change(group, member, topics)) {
      group.setUnbalancedAt(context.index());
      mayHaveGrown |= attend.hasKafkaClient();
    }
    releases.add(new Release(member.getNumber(), heartbeat.getReleasedList()));
    changed = true;
  }

  void leave(String memberId) {
    int position =
        Iterables.indexOf(
            group.getMembersOrBuilderList(), member -> member.getId().equals(memberId));
    if (position >= 0) {
      List<String> departed = List.copyOf(group.getDepartedList());
      group
          .removeMembers(position)
          .clearDeparted()
          .addAllDeparted(
              departed.subList(Math.max(0, departed.size() + 1 - MAX_DEPARTED), departed.size()))
          .addDeparted(memberId);
      Subscriptions.dropUnused(group);
      changed = true;
    }
  }

  void leaveStatically(String memberId) {
    changed |= StaticMembers.markReplaceable(group, memberId);
  }

  /** The row to store, unless there was nothing to do. */
  Optional<GroupRow.Builder> finish(InitialShapes initialShapes) {
    if (!changed) {
      return Optional.empty();
    }
    if (mayHaveGrown) {
      checkMembershipBytes(group);
    }
    var assignor = new Assignor(group, context.index());
    assignor.assignUnowned();
    for (Release release : releases) {
      release.grants().forEach(grant -> assignor.release(release.member(), grant));
    }
    assignor.dropEmptyTopics();
    if (!subscriptions.isEmpty()) {
      checkSize(group, limits);
    }
    subscriptions.forEach(attend -> initialShapes.note(group, attend.getShapesList(), context));
    return Optional.of(group);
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
}
