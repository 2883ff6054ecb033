package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.MemberChanges;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * The members of native groups and those of KIP-848, and the partitions that they own. Refusals are
 * {@link ApiException}s.
 */
public record GroupMembership(GroupTable groups, InitialShapes initialShapes) {
  public void heartbeat(Attend attend, ApplyContext context) {
    edit(attend.getHeartbeat().getGroup(), context, edit -> edit.attend(attend));
  }

  public void leave(LeaveGroupRequest leave, ApplyContext context) {
    edit(leave.getGroup(), context, edit -> edit.leave(leave.getMemberId()));
  }

  public void leaveStatically(LeaveGroupRequest leave, ApplyContext context) {
    edit(leave.getGroup(), context, edit -> edit.leaveStatically(leave.getMemberId()));
  }

  /** All or none. */
  public void change(MemberChanges changes, ApplyContext context) {
    edit(changes.getGroup(), context, edit -> changes.getChangesList().forEach(edit::apply));
  }

  private void edit(String name, ApplyContext context, Consumer<GroupEdit> changes) {
    var edit = new GroupEdit(groups.get(name).toBuilder(), context);
    changes.accept(edit);
    edit.finish(initialShapes).ifPresent(group -> groups.put(group, context));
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
