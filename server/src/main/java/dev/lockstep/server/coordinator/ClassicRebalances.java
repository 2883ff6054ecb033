package dev.lockstep.server.coordinator;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.lockstep.internal.state.ClassicGroup;
import dev.lockstep.internal.state.ClassicGroup.State;
import dev.lockstep.internal.state.ClassicJoin;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.ClassicSync;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.ClassicGroupTable;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Answers the members of Kafka's classic groups, once their group has reached the state that they
 * wait for.
 */
public final class ClassicRebalances {
  /** Beyond the rebalance timeout, by which the group must have moved on. */
  private static final Duration SLACK = Duration.ofSeconds(5);

  /** A group and its members, the oldest first. They are listed only for the leader. */
  public record Generation(ClassicGroup group, List<ClassicMember> members) {}

  private final ActiveCoordinator coordinator;
  private final Executor pool;
  private final ClassicSessions sessions = new ClassicSessions();

  /** A member whose id is forgotten is told so, and asks for another. */
  private final Cache<String, String> groupsByIssuedId =
      CacheBuilder.newBuilder().maximumSize(16_384).expireAfterWrite(Duration.ofMinutes(1)).build();

  ClassicRebalances(ActiveCoordinator coordinator, Executor pool) {
    this.coordinator = coordinator;
    this.pool = pool;
  }

  /**
   * A member learns its id before it joins, so that a join which it retries leaves no second member
   * behind.
   */
  public String issueId(ClassicMember member, String protocolType, String prefix) {
    String id = prefix + "-" + UUID.randomUUID();
    ClassicJoin join =
        ClassicJoin.newBuilder()
            .setMember(member.toBuilder().setId(id))
            .setProtocolType(protocolType)
            .setIsNew(true)
            .build();
    coordinator
        .state()
        .readClassic(
            table -> {
              table.checkAdmits(join);
              return true;
            });
    groupsByIssuedId.put(id, member.getGroup());
    return id;
  }

  /** Completes once it is recorded. Then call {@link #awaitGeneration}. */
  public CompletableFuture<Void> join(ClassicMember member, String protocolType) {
    var join =
        ClassicJoin.newBuilder()
            .setMember(member)
            .setProtocolType(protocolType)
            .setIsNew(member.getGroup().equals(groupsByIssuedId.getIfPresent(member.getId())));
    return coordinator
        .commit(Coordinate.newBuilder().setClassicJoin(join))
        .thenAcceptAsync(joined -> groupsByIssuedId.invalidate(member.getId()), pool);
  }

  public CompletableFuture<Generation> awaitGeneration(ClassicMember member) {
    MemberRef self = ClassicGroupTable.refOf(member).build();
    return whileWaiting(
        self, table -> awaitsOthers(table, self), table -> generationFor(table, self));
  }

  private boolean awaitsOthers(ClassicGroupTable table, MemberRef self) {
    ClassicGroup group = groupOf(self);
    return group.getState() == State.PREPARING_REBALANCE
        && ClassicGroupTable.hasJoined(table.member(self), group);
  }

  private Generation generationFor(ClassicGroupTable table, MemberRef self) {
    table.member(self);
    ClassicGroup group = groupOf(self);
    if (group.getState() == State.PREPARING_REBALANCE) {
      throw ClassicGroupTable.rebalancing(self.getGroup());
    }
    return new Generation(
        group,
        group.getLeader().equals(self.getMemberId())
            ? table.membersOf(self.getGroup())
            : List.of());
  }

  /** Only the leader's assignments are recorded. Then call {@link #awaitAssignment}. */
  public CompletableFuture<Void> sync(ClassicSync sync) {
    MemberRef self = sync.getMember();
    ClassicGroup group = coordinator.state().readClassic(table -> table.currentFor(self));
    CompletableFuture<?> stored =
        group.getState() == State.COMPLETING_REBALANCE
                && group.getLeader().equals(self.getMemberId())
            ? coordinator.commit(Coordinate.newBuilder().setClassicSync(sync))
            : coordinator.current();
    return stored.thenAcceptAsync(done -> {}, pool);
  }

  /** Completes with the group, and the member as its only one. */
  public CompletableFuture<Generation> awaitAssignment(MemberRef self) {
    return whileWaiting(
        self,
        table -> table.currentFor(self).getState() == State.COMPLETING_REBALANCE,
        table -> assignmentFor(table, self));
  }

  private static Generation assignmentFor(ClassicGroupTable table, MemberRef self) {
    ClassicGroup group = table.currentFor(self);
    if (group.getState() != State.STABLE) {
      throw ClassicGroupTable.rebalancing(self.getGroup());
    }
    return new Generation(group, List.of(table.member(self)));
  }

  /**
   * Fails if the member must join again. A quorum is asked, so that a deposed leader keeps no
   * member going.
   */
  public CompletableFuture<Void> heartbeat(MemberRef self) {
    return coordinator
        .current()
        .thenAccept(
            state -> {
              ClassicGroup group = state.readClassic(table -> table.currentFor(self));
              sessions.renew(self);
              if (group.getState() == State.PREPARING_REBALANCE) {
                throw ClassicGroupTable.rebalancing(self.getGroup());
              }
            });
  }

  private CompletableFuture<Generation> whileWaiting(
      MemberRef self,
      Predicate<ClassicGroupTable> mustWait,
      Function<ClassicGroupTable, Generation> answer) {
    Coordinator state = coordinator.state();
    Duration timeout =
        ClassicSessions.rebalanceTimeout(
                state.readClassic(table -> table.membersOf(self.getGroup())))
            .plus(SLACK);
    sessions.beginWait(self);
    return coordinator
        .replica()
        .changed()
        .await(() -> coordinator.isDeposed() || !holds(mustWait), timeout)
        .thenApplyAsync(
            inTime -> {
              sessions.endWait(self);
              coordinator.checkLeading();
              return state.readClassic(answer);
            },
            pool);
  }

  private boolean holds(Predicate<ClassicGroupTable> condition) {
    try {
      return coordinator.state().readClassic(condition::test);
    } catch (ApiException toBeAnswered) {
      return false;
    }
  }

  private ClassicGroup groupOf(MemberRef member) {
    return coordinator.state().rowOf(member.getGroup()).getClassic();
  }

  List<Coordinate.Builder> review() {
    return sessions.review(coordinator.state());
  }
}
