package dev.lockstep.statemachine.groups;

import static dev.lockstep.api.v1.Reason.REASON_INSTANCE_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_REBALANCING;
import static dev.lockstep.api.v1.Reason.REASON_STALE_GENERATION;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_GROUP;

import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import dev.lockstep.internal.state.ClassicAssignment;
import dev.lockstep.internal.state.ClassicCompleteJoin;
import dev.lockstep.internal.state.ClassicGroup;
import dev.lockstep.internal.state.ClassicGroup.State;
import dev.lockstep.internal.state.ClassicGroupOrBuilder;
import dev.lockstep.internal.state.ClassicJoin;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.ClassicSync;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The groups of Kafka's classic protocol. Every step of a rebalance is replicated, so that a new
 * coordinator goes on where the last one was. Refusals are {@link ApiException}s, and change
 * nothing.
 */
public final class ClassicGroupTable {
  private final GroupTable groups;
  private final ClassicMembers members;

  public ClassicGroupTable(RowCursor rows, GroupTable groups) {
    this.groups = groups;
    members = new ClassicMembers(rows);
  }

  /** The oldest comes first. */
  public List<ClassicMember> membersOf(String group) {
    return members.of(group);
  }

  /** Throws unless the group has the member, under that instance id. */
  public ClassicMember member(MemberRef sent) {
    Optional<ClassicMember> instance = members.findInstance(sent.getGroup(), sent.getInstanceId());
    if (instance.isPresent() && !instance.get().getId().equals(sent.getMemberId())) {
      throw new ApiException(
          REASON_INSTANCE_FENCED,
          "A later member has taken the instance id " + UserText.quote(sent.getInstanceId()) + ".");
    }
    return (sent.getInstanceId().isEmpty()
            ? members.find(sent.getGroup(), sent.getMemberId())
            : instance)
        .orElseThrow(() -> GroupRows.expelled(sent.getGroup(), sent.getMemberId()));
  }

  /** Throws unless the group has the member, and is in its generation. */
  public ClassicGroup currentFor(MemberRef sent) {
    member(sent);
    ClassicGroup group = groups.get(sent.getGroup()).getClassic();
    if (group.getGeneration() != sent.getGeneration()) {
      throw new ApiException(
          REASON_STALE_GENERATION,
          "Group %s is not in generation %s."
              .formatted(UserText.quote(sent.getGroup()), sent.getGeneration()));
    }
    return group;
  }

  public static ApiException rebalancing(String group) {
    return new ApiException(
        REASON_REBALANCING, "Group " + UserText.quote(group) + " is rebalancing.");
  }

  void checkMayCommit(MemberRef sent, boolean inTransaction) {
    if (!groups.contains(sent.getGroup())) {
      throw new ApiException(
          REASON_UNKNOWN_GROUP, "There is no group " + UserText.quote(sent.getGroup()) + ".");
    }
    if (currentFor(sent).getState() == State.COMPLETING_REBALANCE && !inTransaction) {
      throw rebalancing(sent.getGroup());
    }
  }

  public boolean reads(String group, String topic) {
    return members.of(group).stream().anyMatch(member -> member.getTopicsList().contains(topic));
  }

  public void join(ClassicJoin join, ApplyContext context) {
    ClassicMember sent = join.getMember();
    GroupRow.Builder row = groups.get(sent.getGroup()).toBuilder();
    Optional<ClassicMember> earlier = earlierSelf(join);
    checkAdmits(join, earlier);
    // It alone can still refuse.
    groups.put(row, context);
    ClassicGroup.Builder group = row.getClassicBuilder().setProtocolType(join.getProtocolType());
    ClassicMember.Builder member = sent.toBuilder().setSinceIndex(context.index());
    if (earlier.isPresent()) {
      ClassicMember before = earlier.get();
      members.remove(before, context.rows());
      member.setSinceIndex(before.getSinceIndex()).setAssignment(before.getAssignment());
    }
    if (group.getState() != State.PREPARING_REBALANCE
        && earlier.filter(before -> changesNothing(group, before, sent)).isEmpty()) {
      beginRebalance(group, context);
    }
    if (earlier.filter(before -> before.getId().equals(group.getLeader())).isPresent()) {
      group.setLeader(sent.getId());
    }
    members.put(member.setJoinedRebalance(group.getRebalanceIndex()).build(), context.rows());
    advance(row, context);
  }

  /** The member itself, or the static one whose place it takes. */
  private Optional<ClassicMember> earlierSelf(ClassicJoin join) {
    ClassicMember sent = join.getMember();
    // A repeated first join is checked as any later one, or two members could share an instance id.
    return join.getIsNew() && members.find(sent.getGroup(), sent.getId()).isEmpty()
        ? members.findInstance(sent.getGroup(), sent.getClient().getInstanceId())
        : Optional.of(member(refOf(sent).build()));
  }

  public static MemberRef.Builder refOf(ClassicMember member) {
    return MemberRef.newBuilder()
        .setGroup(member.getGroup())
        .setMemberId(member.getId())
        .setInstanceId(member.getClient().getInstanceId());
  }

  /** Throws unless the group would take the member as it is now. */
  public void checkAdmits(ClassicJoin join) {
    checkAdmits(join, earlierSelf(join));
  }

  private void checkAdmits(ClassicJoin join, Optional<ClassicMember> earlier) {
    ClassicMember sent = join.getMember();
    GroupRow row = groups.get(sent.getGroup());
    var all = new ArrayList<>(members.of(sent.getGroup()));
    boolean otherType =
        !all.isEmpty() && !row.getClassic().getProtocolType().equals(join.getProtocolType());
    earlier.ifPresent(all::remove);
    all.add(sent);
    if (row.getMembersCount() > 0
        || otherType
        || join.getProtocolType().isEmpty()
        || commonProtocols(all).isEmpty()) {
      throw GroupRows.otherProtocol(sent.getGroup());
    }
    Coordination.checkLimit(all.size(), Coordination.MAX_CLASSIC_MEMBERS, "members in a group");
    members.checkRoom(
        sent.getSerializedSize() - earlier.map(ClassicMember::getSerializedSize).orElse(0));
  }

  /**
   * A static member that returns keeps its assignment. The leader joins again to have a new one
   * computed.
   */
  private static boolean changesNothing(
      ClassicGroup.Builder group, ClassicMember before, ClassicMember sent) {
    if (!before.getId().equals(sent.getId())) {
      return group.getState() == State.STABLE
          && before.getTopicsList().equals(sent.getTopicsList())
          && namesOf(sent).contains(group.getProtocol());
    }
    return before.getProtocolsList().equals(sent.getProtocolsList())
        && (group.getState() == State.COMPLETING_REBALANCE
            || !group.getLeader().equals(sent.getId()));
  }

  private static void beginRebalance(ClassicGroup.Builder group, ApplyContext context) {
    group
        .setInitial(group.getState() == State.EMPTY)
        .setState(State.PREPARING_REBALANCE)
        .setRebalanceIndex(context.index());
  }

  /** The first rebalance waits for {@link #completeJoin}, since more members are likely to come. */
  private void advance(GroupRow.Builder row, ApplyContext context) {
    ClassicGroup.Builder group = row.getClassicBuilder().setMembers(members.count(row.getName()));
    if (group.getState() == State.PREPARING_REBALANCE) {
      List<ClassicMember> all = members.of(row.getName());
      if (all.isEmpty()
          || (!group.getInitial() && all.stream().allMatch(member -> hasJoined(member, group)))) {
        beginGeneration(group, all);
      }
    }
    groups.put(row, context);
  }

  public static boolean hasJoined(ClassicMember member, ClassicGroupOrBuilder group) {
    return member.getJoinedRebalance() == group.getRebalanceIndex();
  }

  /** A static member that has not joined stays, until its session times out. */
  public void completeJoin(ClassicCompleteJoin complete, ApplyContext context) {
    GroupRow.Builder row = groups.get(complete.getGroup()).toBuilder();
    ClassicGroup.Builder group = row.getClassicBuilder();
    if (group.getState() != State.PREPARING_REBALANCE
        || group.getRebalanceIndex() != complete.getRebalanceIndex()) {
      return;
    }
    for (ClassicMember member : members.of(row.getName())) {
      if (!hasJoined(member, group) && member.getClient().getInstanceId().isEmpty()) {
        members.remove(member, context.rows());
      }
    }
    List<ClassicMember> all = members.of(row.getName());
    if (all.isEmpty() || all.stream().anyMatch(member -> hasJoined(member, group))) {
      beginGeneration(group, all);
    } else {
      // There is nobody to compute an assignment, so the wait begins again.
      beginRebalance(group, context);
    }
    group.setMembers(all.size());
    groups.put(row, context);
  }

  private static void beginGeneration(ClassicGroup.Builder group, List<ClassicMember> all) {
    group.setGeneration(group.getGeneration() % Integer.MAX_VALUE + 1).clearInitial();
    if (all.isEmpty()) {
      group.setState(State.EMPTY).clearProtocol().clearLeader();
      return;
    }
    List<String> joined =
        all.stream().filter(member -> hasJoined(member, group)).map(ClassicMember::getId).toList();
    group
        .setState(State.COMPLETING_REBALANCE)
        .setProtocol(vote(all))
        .setLeader(joined.contains(group.getLeader()) ? group.getLeader() : joined.get(0));
  }

  /** Each member votes for the first of its protocols that all have. The oldest breaks a tie. */
  private static String vote(List<ClassicMember> all) {
    Set<String> common = commonProtocols(all);
    Multiset<String> votes = LinkedHashMultiset.create();
    all.forEach(member -> votes.add(Iterables.find(namesOf(member), common::contains)));
    return Collections.max(votes.elementSet(), Comparator.comparingInt(votes::count));
  }

  private static Set<String> commonProtocols(List<ClassicMember> all) {
    var common = new HashSet<>(namesOf(all.get(0)));
    all.forEach(member -> common.retainAll(new HashSet<>(namesOf(member))));
    return common;
  }

  private static List<String> namesOf(ClassicMember member) {
    return Lists.transform(member.getProtocolsList(), ClassicMember.Protocol::getName);
  }

  /** A member that the leader leaves out is assigned nothing. */
  public void sync(ClassicSync sync, ApplyContext context) {
    MemberRef leader = sync.getMember();
    ClassicGroup group = currentFor(leader);
    if (group.getState() != State.COMPLETING_REBALANCE
        || !group.getLeader().equals(leader.getMemberId())) {
      return;
    }
    var assignments = new HashMap<String, ClassicAssignment>();
    sync.getAssignmentsList()
        .forEach(assignment -> assignments.put(assignment.getMemberId(), assignment));
    List<ClassicMember> all = members.of(leader.getGroup());
    members.checkRoom(
        sync.getSerializedSize()
            - all.stream().mapToLong(member -> member.getAssignment().getSerializedSize()).sum());
    GroupRow.Builder row = groups.get(leader.getGroup()).toBuilder();
    groups.noteInitialShapes(row, sync.getShapesList(), context);
    for (ClassicMember member : all) {
      members.put(
          member.toBuilder()
              .setAssignment(
                  assignments.getOrDefault(member.getId(), ClassicAssignment.getDefaultInstance()))
              .build(),
          context.rows());
    }
    row.getClassicBuilder().setState(State.STABLE);
    groups.put(row, context);
  }

  public void leave(MemberRef sent, ApplyContext context) {
    ClassicMember member =
        members
            .findInstance(sent.getGroup(), sent.getInstanceId())
            .filter(instance -> sent.getMemberId().isEmpty())
            .orElseGet(() -> member(sent));
    members.remove(member, context.rows());
    GroupRow.Builder row = groups.get(sent.getGroup()).toBuilder();
    if (row.getClassic().getState() != State.PREPARING_REBALANCE) {
      beginRebalance(row.getClassicBuilder(), context);
    }
    advance(row, context);
  }
}
