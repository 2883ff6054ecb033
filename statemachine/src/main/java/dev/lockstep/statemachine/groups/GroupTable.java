package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.Sweep;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** A coordinator's consumer groups, without offsets. Refusals are {@link ApiException}s. */
public final class GroupTable {
  private static final char GROUP = 'g';

  /** Replicas must agree on it. Beyond it, a delayed join lasts for one session timeout. */
  private static final int MAX_DEPARTED = 16;

  /** Replicas must agree on it. It bounds the size of a group's row. */
  private static final int MAX_INITIAL_SHAPES = 1024;

  private final Map<String, GroupRow> groups = new HashMap<>();
  private final ExpiredGroups expired = new ExpiredGroups();
  private final OffsetTable offsets;

  public GroupTable(RowCursor rows, OffsetTable offsets) {
    this.offsets = offsets;
    rows.forEach(
        GROUP,
        GroupRow.parser(),
        row -> {
          if (row.getExpired()) {
            expired.add(row);
          } else {
            groups.put(row.getName(), row);
          }
        });
  }

  public List<GroupRow> all() {
    return List.copyOf(groups.values());
  }

  public boolean contains(String name) {
    return groups.containsKey(name);
  }

  /** An unknown group has an empty row, except for what is kept of it if it has expired. */
  public GroupRow get(String name) {
    GroupRow known = groups.get(name);
    return known != null
        ? known
        : expired
            .find(name)
            .map(GroupRow::toBuilder)
            .orElseGet(GroupRow::newBuilder)
            .setName(name)
            .clearExpired()
            .build();
  }

  public void heartbeat(Attend attend, ApplyContext context) {
    HeartbeatRequest heartbeat = attend.getHeartbeat();
    GroupRow before = get(heartbeat.getGroup());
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
    GroupRow.Member.Builder member = findOrJoin(group, heartbeat);
    if (attend.hasKafkaClient() && heartbeat.getJoin()) {
      member.setKafkaClient(attend.getKafkaClient()).clearReplaceable();
    }
    boolean needsRebalance = !member.getTopicsList().equals(heartbeat.getTopicsList());
    member.clearTopics().addAllTopics(heartbeat.getTopicsList());
    needsRebalance |= addPartitions(group, attend.getShapesList());
    if (needsRebalance) {
      group.setUnbalancedAt(context.index());
    }
    var assignor = new Assignor(group, context.index());
    assignor.assignUnowned();
    heartbeat.getReleasedList().forEach(grant -> assignor.release(member.getNumber(), grant));
    assignor.dropEmptyTopics();
    checkSize(group);
    noteInitialShapes(group, attend.getShapesList(), context);
    put(group, context);
  }

  /** Creates the group if necessary. Call before its offsets in the topics are stored. */
  public void reset(String name, List<TopicShape> shapes, ApplyContext context) {
    GroupRow.Builder group = get(name).toBuilder();
    noteInitialShapes(group, shapes, context);
    put(group, context);
  }

  /** They distinguish a partition that was added later from one that was merely not read. */
  void noteInitialShapes(GroupRow.Builder group, List<TopicShape> shapes, ApplyContext context) {
    if (context.level() < CommandLevels.V3) {
      return;
    }
    var initial = new TreeMap<String, TopicShape>();
    group.getInitialShapesList().forEach(shape -> initial.put(shape.getName(), shape));
    for (TopicShape shape : shapes) {
      TopicShape known = initial.get(shape.getName());
      if ((known == null
              || (known.getSerial() < shape.getSerial() && !known.getId().equals(shape.getId())))
          && !offsets.hasAny(group.getName(), shape)) {
        initial.put(shape.getName(), shape);
      }
    }
    Coordination.checkLimit(
        initial.size(),
        MAX_INITIAL_SHAPES,
        "topics that a group has read. Use another group for further ones");
    group.clearInitialShapes().addAllInitialShapes(initial.values());
  }

  /** Drops the groups that have expired, and what the others keep of deleted topics. */
  public void sweep(Sweep sweep, ApplyContext context) {
    if (context.level() >= CommandLevels.V3) {
      sweep.getExpiredGroupsList().forEach(name -> expire(name, context));
      expired.trim().forEach(name -> context.rows().delete(Keys.of(GROUP, name)));
    }
    Set<String> deleted = Set.copyOf(sweep.getDeletedTopicIdsList());
    for (GroupRow group : all()) {
      offsets.sweep(group, deleted, context);
      List<TopicShape> kept =
          group.getInitialShapesList().stream()
              .filter(shape -> !deleted.contains(shape.getId()))
              .toList();
      if (kept.size() < group.getInitialShapesCount()) {
        put(group.toBuilder().clearInitialShapes().addAllInitialShapes(kept), context);
      }
    }
  }

  /** A group that has changed since the leader looked at it is not idle. */
  private void expire(String name, ApplyContext context) {
    GroupRow group = get(name);
    List<OffsetRow> rows = offsets.of(name);
    if (rows.isEmpty() || !GroupRows.isIdle(group, context.timeMs()) || offsets.hasPending(name)) {
      return;
    }
    var topics = new TreeMap<String, TopicShape>();
    group.getInitialShapesList().forEach(shape -> topics.put(shape.getName(), shape));
    for (OffsetRow row : rows) {
      Position position = row.getPosition();
      topics.put(
          position.getTopic(),
          TopicShape.newBuilder()
              .setName(position.getTopic())
              .setId(position.getTopicId())
              .setOffsetsExpired(true)
              .build());
      offsets.remove(row, context.rows());
    }
    GroupRow rest =
        GroupRow.newBuilder()
            .setName(name)
            .setUsedMs(group.getUsedMs())
            .addAllInitialShapes(topics.values())
            .setExpired(true)
            .build();
    groups.remove(name);
    expired.add(rest);
    context.rows().put(Keys.of(GROUP, name), rest);
  }

  private static GroupRow.Member.Builder findOrJoin(
      GroupRow.Builder group, HeartbeatRequest heartbeat) {
    for (GroupRow.Member.Builder member : group.getMembersBuilderList()) {
      if (member.getId().equals(heartbeat.getMemberId())) {
        return member;
      }
    }
    if (!heartbeat.getJoin() || group.getDepartedList().contains(heartbeat.getMemberId())) {
      throw GroupRows.expelled(group.getName(), heartbeat.getMemberId());
    }
    Coordination.checkLimit(
        group.getMembersCount() + 1, Coordination.MAX_MEMBERS_PER_GROUP, "members in a group");
    return group
        .setLastMemberNumber(group.getLastMemberNumber() + 1)
        .addMembersBuilder()
        .setId(heartbeat.getMemberId())
        .setNumber(group.getLastMemberNumber())
        .setSessionTimeoutMs(heartbeat.getSessionTimeoutMs());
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
  private static void checkSize(GroupRow.Builder group) {
    List<GroupRow.Member> members = group.getMembersList();
    Map<Boolean, List<GroupRow.Topic>> byWanted =
        group.getTopicsList().stream()
            .collect(
                Collectors.partitioningBy(
                    topic ->
                        members.stream()
                            .anyMatch(member -> GroupRows.isSubscribed(member, topic))));
    for (List<GroupRow.Topic> topics : byWanted.values()) {
      Coordination.checkLimit(
          topics.size(), Coordination.MAX_TOPICS_PER_GROUP, "topics in a group");
      Coordination.checkLimit(
          topics.stream().mapToInt(GroupRow.Topic::getSeatsCount).sum(),
          Coordination.MAX_PARTITIONS_PER_GROUP,
          "partitions in a group");
    }
  }

  public void leave(LeaveGroupRequest leave, ApplyContext context) {
    GroupRow before = get(leave.getGroup());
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
              var assignor = new Assignor(group, context.index());
              assignor.assignUnowned();
              assignor.dropEmptyTopics();
              put(group, context);
            });
  }

  public void leaveStatically(LeaveGroupRequest leave, ApplyContext context) {
    GroupRow.Builder group = get(leave.getGroup()).toBuilder();
    if (StaticMembers.markReplaceable(group, leave.getMemberId())) {
      put(group, context);
    }
  }

  public void rebalance(String name, ApplyContext context) {
    GroupRow.Builder group = get(name).toBuilder();
    if (group.getMembersCount() > 0) {
      new Assignor(group, context.index()).balance();
      put(group.clearUnbalancedAt(), context);
    }
  }

  /** Throws unless the commit is from the owner of all its partitions. */
  public void checkOwner(CommitOffsetsRequest commit) {
    GroupRow group = get(commit.getGroup());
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

  public void put(GroupRow.Builder changed, ApplyContext context) {
    if (!contains(changed.getName())) {
      Coordination.checkLimit(
          groups.size() + 1,
          Coordination.MAX_GROUPS_PER_COORDINATOR,
          "groups in one coordinator. Delete those that are not needed");
    }
    GroupRow row = changed.setUsedMs(context.timeMs()).build();
    expired.remove(row.getName());
    groups.put(row.getName(), row);
    context.rows().put(Keys.of(GROUP, row.getName()), row);
  }

  public void remove(String name, ApplyContext context) {
    groups.remove(name);
    context.rows().delete(Keys.of(GROUP, name));
  }
}
