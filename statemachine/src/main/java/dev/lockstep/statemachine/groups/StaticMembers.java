package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;

/** The static members of KIP-848, whose partitions wait for them while they restart. */
final class StaticMembers {
  private StaticMembers() {}

  /** Returns false if the group has no such member. */
  static boolean markReplaceable(GroupRow.Builder group, String memberId) {
    for (GroupRow.Member.Builder member : group.getMembersBuilderList()) {
      if (member.getId().equals(memberId)) {
        member.setReplaceable(true);
        return true;
      }
    }
    return false;
  }

  /**
   * Gives a joining member the place of the one that had its instance id. Throws {@link
   * ApiException} if that one may still be reading.
   */
  static void takeOver(GroupRow.Builder group, Attend attend) {
    String instanceId = attend.getKafkaClient().getInstanceId();
    String id = attend.getHeartbeat().getMemberId();
    if (instanceId.isEmpty() || !attend.getHeartbeat().getJoin()) {
      return;
    }
    for (GroupRow.Member.Builder member : group.getMembersBuilderList()) {
      if (member.getKafkaClient().getInstanceId().equals(instanceId)
          && !member.getId().equals(id)) {
        if (!member.getReplaceable() || GroupRows.member(group, id).isPresent()) {
          throw new ApiException(
              Reason.REASON_INSTANCE_FENCED,
              "Another member has the instance id %s. Close it, or wait for its session to time out."
                  .formatted(UserText.quote(instanceId)));
        }
        member.setId(id);
      }
    }
  }
}
