package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.statemachine.groups.GroupRows;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * When a coordinator's leader last heard from each member. A new leader starts every session
 * afresh, so none ends before the lease that an earlier leader gave.
 */
final class MemberSessions {
  /** The members to expel, and the groups whose shares can now be evened out. */
  record Review(List<LeaveGroupRequest> silent, List<String> toBalance) {}

  private record Name(String group, String member, long number) {}

  private static final class Session {
    long heardNanos = System.nanoTime();

    /** The group's {@code unbalanced_at} when it was last heard. */
    long answered;

    boolean ended;
  }

  private Map<Name, Session> sessions = new HashMap<>();

  /** Throws if the member's expulsion has begun, whether or not that has been committed. */
  synchronized void renew(GroupRow group, String memberId) {
    Name name = nameOf(group, GroupRows.member(group, memberId).orElseThrow());
    Session session = sessions.computeIfAbsent(name, absent -> new Session());
    if (session.ended) {
      throw GroupRows.expelled(group.getName(), memberId);
    }
    session.heardNanos = System.nanoTime();
    session.answered = group.getUnbalancedAt();
  }

  /**
   * A newcomer may be a crashed member's successor. So it takes nothing from the others until each
   * has been heard from again: a dead one's partitions will come free by themselves.
   */
  synchronized Review review(Supplier<List<GroupRow>> groups) {
    var present = new HashMap<Name, Session>();
    var review = new Review(new ArrayList<>(), new ArrayList<>());
    long now = System.nanoTime();
    // Read under the lock, or a session that has just begun would be dropped.
    for (GroupRow group : groups.get()) {
      boolean allHeard = group.getUnbalancedAt() != 0 && group.getMembersCount() > 0;
      for (GroupRow.Member member : group.getMembersList()) {
        Name name = nameOf(group, member);
        Session session = Objects.requireNonNullElseGet(sessions.get(name), Session::new);
        present.put(name, session);
        session.ended |=
            now - session.heardNanos > TimeUnit.MILLISECONDS.toNanos(member.getSessionTimeoutMs());
        allHeard &= session.answered == group.getUnbalancedAt();
        if (session.ended) {
          review
              .silent()
              .add(
                  LeaveGroupRequest.newBuilder()
                      .setGroup(group.getName())
                      .setMemberId(member.getId())
                      .build());
        }
      }
      if (allHeard) {
        review.toBalance().add(group.getName());
      }
    }
    sessions = present;
    return review;
  }

  private static Name nameOf(GroupRow group, GroupRow.Member member) {
    return new Name(group.getName(), member.getId(), member.getNumber());
  }
}
