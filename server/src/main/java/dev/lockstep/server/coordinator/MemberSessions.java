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
  /** The members whose sessions have expired, and the groups that can now be rebalanced. */
  record Review(List<LeaveGroupRequest> expired, List<String> toRebalance) {}

  private record Key(String group, String member, long number) {}

  private static final class Session {
    long heartbeatNanos = System.nanoTime();

    /** The group's {@code unbalanced_at} at its last heartbeat. */
    long seenUnbalancedAt;

    boolean expired;
  }

  private Map<Key, Session> sessions = new HashMap<>();

  /** Throws if the session has expired, whether or not that has been committed. */
  synchronized void renew(GroupRow group, String memberId) {
    Key key = keyOf(group, GroupRows.member(group, memberId).orElseThrow());
    Session session = sessions.computeIfAbsent(key, absent -> new Session());
    if (session.expired) {
      throw GroupRows.expelled(group.getName(), memberId);
    }
    session.heartbeatNanos = System.nanoTime();
    session.seenUnbalancedAt = group.getUnbalancedAt();
  }

  /**
   * A new member may be replacing a crashed one. So it takes nothing from the others until each has
   * sent another heartbeat: a dead one's partitions will come free by themselves.
   */
  synchronized Review review(Supplier<List<GroupRow>> groups) {
    var present = new HashMap<Key, Session>();
    var review = new Review(new ArrayList<>(), new ArrayList<>());
    long now = System.nanoTime();
    // Read under the lock, or a session that has just begun would be dropped.
    for (GroupRow group : groups.get()) {
      boolean allHaveSeen = group.getUnbalancedAt() != 0 && group.getMembersCount() > 0;
      for (GroupRow.Member member : group.getMembersList()) {
        Key key = keyOf(group, member);
        Session session = Objects.requireNonNullElseGet(sessions.get(key), Session::new);
        present.put(key, session);
        session.expired |=
            now - session.heartbeatNanos
                > TimeUnit.MILLISECONDS.toNanos(member.getSessionTimeoutMs());
        allHaveSeen &= session.seenUnbalancedAt == group.getUnbalancedAt();
        if (session.expired) {
          var leave = LeaveGroupRequest.newBuilder().setGroup(group.getName());
          review.expired().add(leave.setMemberId(member.getId()).build());
        }
      }
      if (allHaveSeen) {
        review.toRebalance().add(group.getName());
      }
    }
    sessions = present;
    return review;
  }

  private static Key keyOf(GroupRow group, GroupRow.Member member) {
    return new Key(group.getName(), member.getId(), member.getNumber());
  }
}
