package dev.lockstep.statemachine.metadata;

import dev.lockstep.internal.state.Member;

/**
 * A member is a node name on one disk: {@code name@incarnation}. Raft knows peers only by this id,
 * so a node that has lost its disk cannot cast the vote of the one that had it.
 */
public final class MemberIds {
  private MemberIds() {}

  public static String of(Member member) {
    return member.getName() + "@" + member.getIncarnation();
  }

  public static String nameOf(String memberId) {
    return memberId.substring(0, memberId.indexOf('@'));
  }

  /** A member with only its name and incarnation. */
  public static Member bare(String memberId) {
    String name = nameOf(memberId);
    return Member.newBuilder()
        .setName(name)
        .setIncarnation(memberId.substring(name.length() + 1))
        .build();
  }
}
