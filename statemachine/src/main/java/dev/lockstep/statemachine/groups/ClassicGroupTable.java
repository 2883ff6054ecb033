package dev.lockstep.statemachine.groups;

import static dev.lockstep.api.v1.Reason.REASON_INSTANCE_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_REBALANCING;
import static dev.lockstep.api.v1.Reason.REASON_STALE_GENERATION;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_GROUP;

import dev.lockstep.internal.state.ClassicGroup;
import dev.lockstep.internal.state.ClassicGroup.State;
import dev.lockstep.internal.state.ClassicGroupOrBuilder;
import dev.lockstep.internal.state.ClassicJoin;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The groups of Kafka's classic protocol: who is a member, and who may become one. */
public final class ClassicGroupTable {
  private final GroupTable groups;
  private final ClassicMembers members;

  public ClassicGroupTable(RowCursor rows, GroupTable groups) {
    this.groups = groups;
    members = new ClassicMembers(rows);
  }

  ClassicMembers members() {
    return members;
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

  /** The names of the topics that some member subscribes to. */
  public Set<String> topicsOf(String group) {
    var topics = new HashSet<String>();
    members.of(group).forEach(member -> topics.addAll(member.getTopicsList()));
    return topics;
  }

  /** The member itself, or the static one whose place it takes. */
  Optional<ClassicMember> earlierSelf(ClassicJoin join) {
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

  void checkAdmits(ClassicJoin join, Optional<ClassicMember> earlier) {
    ClassicMember sent = join.getMember();
    GroupRow row = groups.get(sent.getGroup());
    int count = members.count(sent.getGroup());
    boolean otherType =
        count > 0 && !row.getClassic().getProtocolType().equals(join.getProtocolType());
    if (row.getMembersCount() > 0
        || otherType
        || join.getProtocolType().isEmpty()
        || !members.sharesProtocol(sent, earlier)) {
      throw GroupRows.otherProtocol(sent.getGroup());
    }
    Coordination.checkLimit(
        earlier.isPresent() ? count : count + 1,
        Coordination.MAX_CLASSIC_MEMBERS,
        "members in a group");
    members.checkRoom(
        sent.getSerializedSize() - earlier.map(ClassicMember::getSerializedSize).orElse(0));
  }

  public static boolean hasJoined(ClassicMember member, ClassicGroupOrBuilder group) {
    return member.getJoinedRebalance() == group.getRebalanceIndex();
  }
}
