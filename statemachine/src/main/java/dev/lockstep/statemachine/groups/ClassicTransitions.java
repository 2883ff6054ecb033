package dev.lockstep.statemachine.groups;

import dev.lockstep.internal.state.ClassicAssignment;
import dev.lockstep.internal.state.ClassicCompleteJoin;
import dev.lockstep.internal.state.ClassicGroup;
import dev.lockstep.internal.state.ClassicGroup.State;
import dev.lockstep.internal.state.ClassicJoin;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.ClassicSync;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.ApiException;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;

/**
 * The steps of a classic group's rebalance. Each is replicated, so that a new coordinator goes on
 * where the last one was. Refusals are {@link ApiException}s, and change nothing.
 */
public final class ClassicTransitions {
  private final GroupTable groups;
  private final ClassicGroupTable classic;
  private final ClassicMembers members;
  private final InitialShapes initialShapes;

  public ClassicTransitions(
      GroupTable groups, ClassicGroupTable classic, InitialShapes initialShapes) {
    this.groups = groups;
    this.classic = classic;
    this.initialShapes = initialShapes;
    members = classic.members();
  }

  public void join(ClassicJoin join, ApplyContext context) {
    ClassicMember sent = join.getMember();
    GroupRow.Builder row = groups.get(sent.getGroup()).toBuilder();
    Optional<ClassicMember> earlier = classic.earlierSelf(join);
    classic.checkAdmits(join, earlier);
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

  /**
   * A static member that returns keeps its assignment. The leader joins again to have a new one
   * computed.
   */
  private static boolean changesNothing(
      ClassicGroup.Builder group, ClassicMember before, ClassicMember sent) {
    if (!before.getId().equals(sent.getId())) {
      return group.getState() == State.STABLE
          && before.getTopicsList().equals(sent.getTopicsList())
          && ClassicProtocols.namesOf(sent).contains(group.getProtocol());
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
          || (!group.getInitial()
              && all.stream().allMatch(member -> ClassicGroupTable.hasJoined(member, group)))) {
        beginGeneration(group, all);
      }
    }
    groups.put(row, context);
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
      if (!ClassicGroupTable.hasJoined(member, group)
          && member.getClient().getInstanceId().isEmpty()) {
        members.remove(member, context.rows());
      }
    }
    List<ClassicMember> all = members.of(row.getName());
    if (all.isEmpty()
        || all.stream().anyMatch(member -> ClassicGroupTable.hasJoined(member, group))) {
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
        all.stream()
            .filter(member -> ClassicGroupTable.hasJoined(member, group))
            .map(ClassicMember::getId)
            .toList();
    group
        .setState(State.COMPLETING_REBALANCE)
        .setProtocol(ClassicProtocols.vote(all))
        .setLeader(joined.contains(group.getLeader()) ? group.getLeader() : joined.get(0));
  }

  /** A member that the leader leaves out is assigned nothing. */
  public void sync(ClassicSync sync, ApplyContext context) {
    MemberRef leader = sync.getMember();
    ClassicGroup group = classic.currentFor(leader);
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
    initialShapes.note(row, sync.getShapesList(), context);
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
            .orElseGet(() -> classic.member(sent));
    members.remove(member, context.rows());
    GroupRow.Builder row = groups.get(sent.getGroup()).toBuilder();
    if (row.getClassic().getState() != State.PREPARING_REBALANCE) {
      beginRebalance(row.getClassicBuilder(), context);
    }
    advance(row, context);
  }
}
