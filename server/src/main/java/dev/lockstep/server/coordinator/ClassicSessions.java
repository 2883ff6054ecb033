package dev.lockstep.server.coordinator;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.internal.state.ClassicCompleteJoin;
import dev.lockstep.internal.state.ClassicGroup;
import dev.lockstep.internal.state.ClassicGroup.State;
import dev.lockstep.internal.state.ClassicLeave;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.statemachine.coordinator.Coordinator;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The timers of Kafka's classic groups. A new leader starts them all afresh. */
final class ClassicSessions {
  /** A group that was empty waits so long for a further member, which spares it a rebalance. */
  private static final Duration INITIAL_DELAY = Duration.ofSeconds(1);

  private record Key(String group, String member) {}

  /** One state of one rebalance, and when it began and last got a member. */
  private record Phase(
      State state, long rebalanceIndex, long beganNanos, int members, long grewNanos) {}

  private Map<Key, Long> heardNanos = new HashMap<>();
  private Map<String, Phase> phases = new HashMap<>();

  /** A member cannot send heartbeats while it waits for an answer to a join or a sync. */
  private final Multiset<Key> waiting = HashMultiset.create();

  /** The member must be in its group. */
  synchronized void renew(MemberRef member) {
    heardNanos.put(keyOf(member), System.nanoTime());
  }

  synchronized void beginWait(MemberRef member) {
    waiting.add(keyOf(member));
  }

  synchronized void endWait(MemberRef member) {
    waiting.remove(keyOf(member));
    renew(member);
  }

  /** The operations that are due. */
  synchronized List<Coordinate.Builder> review(Coordinator state) {
    Map<Key, Long> heardBefore = heardNanos;
    Map<String, Phase> phasesBefore = phases;
    heardNanos = new HashMap<>();
    phases = new HashMap<>();
    long now = System.nanoTime();
    var due = new ArrayList<Coordinate.Builder>();
    for (GroupRow row : state.groups()) {
      if (row.getClassic().getMembers() == 0) {
        continue;
      }
      List<ClassicMember> members = state.readClassic(table -> table.membersOf(row.getName()));
      for (ClassicMember member : members) {
        var key = new Key(row.getName(), member.getId());
        long heard = waiting.contains(key) ? now : heardBefore.getOrDefault(key, now);
        heardNanos.put(key, heard);
        if (now - heard > TimeUnit.MILLISECONDS.toNanos(member.getSessionTimeoutMs())) {
          due.add(expel(row.getName(), member.getId()));
        }
      }
      Phase phase = phaseOf(row.getClassic(), phasesBefore.get(row.getName()), now);
      phases.put(row.getName(), phase);
      endIfOverdue(row, members, phase, now).ifPresent(due::add);
    }
    return due;
  }

  private static Phase phaseOf(ClassicGroup group, @Nullable Phase before, long now) {
    boolean same =
        before != null
            && before.state() == group.getState()
            && before.rebalanceIndex() == group.getRebalanceIndex();
    return new Phase(
        group.getState(),
        group.getRebalanceIndex(),
        before != null && same ? before.beganNanos() : now,
        group.getMembers(),
        before != null && same && before.members() >= group.getMembers()
            ? before.grewNanos()
            : now);
  }

  private static Optional<Coordinate.Builder> endIfOverdue(
      GroupRow row, List<ClassicMember> members, Phase phase, long now) {
    ClassicGroup group = row.getClassic();
    boolean timedOut = now - phase.beganNanos() > rebalanceTimeout(members).toNanos();
    if (group.getState() == State.PREPARING_REBALANCE
        && (timedOut
            || (group.getInitial() && now - phase.grewNanos() > INITIAL_DELAY.toNanos()))) {
      return Optional.of(
          Coordinate.newBuilder()
              .setClassicCompleteJoin(
                  ClassicCompleteJoin.newBuilder()
                      .setGroup(row.getName())
                      .setRebalanceIndex(group.getRebalanceIndex())));
    }
    return group.getState() == State.COMPLETING_REBALANCE && timedOut
        ? Optional.of(expel(row.getName(), group.getLeader()))
        : Optional.empty();
  }

  static Duration rebalanceTimeout(List<ClassicMember> members) {
    return Duration.ofMillis(
        members.stream()
            .mapToInt(member -> member.getClient().getRebalanceTimeoutMs())
            .max()
            .orElse(0));
  }

  private static Coordinate.Builder expel(String group, String member) {
    return Coordinate.newBuilder()
        .setClassicLeave(
            ClassicLeave.newBuilder()
                .setMember(MemberRef.newBuilder().setGroup(group).setMemberId(member)));
  }

  private static Key keyOf(MemberRef member) {
    return new Key(member.getGroup(), member.getMemberId());
  }
}
