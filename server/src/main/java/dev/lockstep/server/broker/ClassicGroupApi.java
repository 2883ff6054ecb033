package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.protobuf.MessageLite;
import dev.lockstep.internal.state.ClassicAssignment;
import dev.lockstep.internal.state.ClassicGroup;
import dev.lockstep.internal.state.ClassicGroup.State;
import dev.lockstep.internal.state.ClassicLeave;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.ClassicSync;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.KafkaClient;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.ClassicRebalances;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * The groups of Kafka's classic protocol. Each call must be made at the group's coordinator. A
 * member that waits for the others is not charged to the quota for coordinators' calls, which a
 * large group would use up before its last members came. Its connection holds the request's charge.
 */
public record ClassicGroupApi(Dispatcher calls, Router router, MetadataCache metadataCache) {
  /** Leaves room for a UUID in a member's id. */
  private static final int MAX_ID_PREFIX = 256;

  /**
   * The state that a join or a sync has waited for.
   *
   * @param members all of them for the leader's join; only the caller for a sync
   */
  public record Generation(ClassicGroup group, List<ClassicMember> members) {
    /** Whether the assignment stands, so that a leader need compute none. */
    public boolean isStable() {
      return group.getState() == State.STABLE;
    }

    private static Generation of(ClassicRebalances.Generation reached) {
      return new Generation(reached.group(), reached.members());
    }
  }

  /** The id with which a new member is to join. */
  public CompletableFuture<String> issueMemberId(
      Session session, ClassicMember member, String protocolType) {
    KafkaClient client = member.getClient();
    String prefix =
        client.getInstanceId().isEmpty() ? client.getClientId() : client.getInstanceId();
    return at(
        session,
        member.getGroup(),
        member,
        coordinator ->
            CompletableFuture.completedFuture(
                coordinator
                    .classic()
                    .issueId(
                        member,
                        protocolType,
                        CharMatcher.inRange(' ', '~')
                            .negate()
                            .replaceFrom(Ascii.truncate(prefix, MAX_ID_PREFIX, ""), '_'))));
  }

  /** Completes once the rebalance has all its members. */
  public CompletableFuture<Generation> join(
      Session session, ClassicMember member, String protocolType) {
    return at(
            session,
            member.getGroup(),
            member,
            coordinator -> {
              checkSessionTimeout(member.getSessionTimeoutMs());
              return coordinator
                  .classic()
                  .join(member, protocolType)
                  .thenApply(joined -> coordinator.classic());
            })
        .thenCompose(classic -> classic.awaitGeneration(member))
        .thenApply(Generation::of);
  }

  /** Throws {@link ApiException} unless a member may have it. */
  public static void checkSessionTimeout(int timeoutMs) {
    Timeouts.checkedMs(
        "session.timeout.ms",
        timeoutMs == 0 ? -1 : timeoutMs,
        Coordination.DEFAULT_SESSION_TIMEOUT,
        Coordination.MAX_CLASSIC_SESSION_TIMEOUT);
  }

  /** Completes once the leader has sent the assignments. */
  public CompletableFuture<Generation> sync(
      Session session, MemberRef member, List<ClassicAssignment> assignments) {
    var topics = new TreeSet<String>();
    assignments.forEach(
        assignment -> assignment.getTopicsList().forEach(topic -> topics.add(topic.getName())));
    topics.removeIf(topic -> !session.caller().mayDescribe(RESOURCE_KIND_TOPIC, topic));
    ClassicSync sync =
        ClassicSync.newBuilder()
            .setMember(member)
            .addAllAssignments(assignments)
            .addAllShapes(GroupRequests.shapesOf(topics, metadataCache.current()))
            .build();
    return at(
            session,
            member.getGroup(),
            sync,
            coordinator ->
                coordinator.classic().sync(sync).thenApply(synced -> coordinator.classic()))
        .thenCompose(classic -> classic.awaitAssignment(member))
        .thenApply(Generation::of);
  }

  public CompletableFuture<Void> heartbeat(Session session, MemberRef member) {
    return at(
        session, member.getGroup(), member, coordinator -> coordinator.classic().heartbeat(member));
  }

  public CompletableFuture<Void> leave(Session session, MemberRef member) {
    return at(session, member.getGroup(), member, coordinator -> leaveAt(coordinator, member));
  }

  /**
   * As {@link #leave}, on another's behalf. It is routine, since a member that has connected anew
   * looks the same.
   */
  public CompletableFuture<Void> remove(Session session, MemberRef member) {
    String group = member.getGroup();
    Change change = Change.of("RemoveMember", () -> member.toBuilder().clearGeneration().build());
    return calls.coordinatorWrite(
        session,
        Permission.onGroup(RIGHT_WRITE, group),
        member,
        session.audited(
            change.routineOn(group),
            () ->
                router.atOwnCoordinator(
                    "group name", group, (at, coordinator) -> leaveAt(coordinator, member))));
  }

  private static CompletableFuture<Void> leaveAt(ActiveCoordinator coordinator, MemberRef member) {
    var leave =
        Coordinate.newBuilder().setClassicLeave(ClassicLeave.newBuilder().setMember(member));
    return coordinator.commit(leave).thenAccept(left -> {});
  }

  private <R> CompletableFuture<R> at(
      Session session,
      String group,
      MessageLite request,
      Function<ActiveCoordinator, CompletableFuture<R>> work) {
    return calls.coordinatorWrite(
        session,
        Permission.onGroup(RIGHT_WRITE, group),
        request,
        () ->
            router.atOwnCoordinator(
                "group name", group, (at, coordinator) -> work.apply(coordinator)));
  }
}
