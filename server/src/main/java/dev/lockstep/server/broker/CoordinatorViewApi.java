package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;

import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.Participant;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.groups.GroupRows;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Shows groups and transactional ids to a client that goes to their coordinators itself. A list has
 * only those of the coordinators that this node leads. Every read is linearizable.
 */
public record CoordinatorViewApi(Dispatcher calls, Router router, CoordinatorService coordinators) {
  /**
   * A group of any protocol.
   *
   * @param classicMembers empty unless the row is of a classic group
   */
  public record Group(GroupRow row, List<ClassicMember> classicMembers) {
    public List<String> topicsOf(GroupRow.Member member) {
      return GroupRows.topicsOf(row, member);
    }

    public String nameOf(GroupRow.Member member) {
      return GroupRows.nameOf(member);
    }

    public int epochOf(GroupRow.Member member) {
      return GroupRows.epochOf(member);
    }
  }

  /**
   * A transactional id.
   *
   * @param startedMs by the wall clock; absent unless a transaction is open
   */
  public record Holder(HolderRow row, OptionalLong startedMs) {}

  public CompletableFuture<List<GroupRow>> groups(Session session) {
    return list(
        session,
        coordinator ->
            coordinator.state().groups().stream()
                .filter(row -> session.caller().mayDescribe(RESOURCE_KIND_GROUP, row.getName())));
  }

  public CompletableFuture<Optional<Group>> group(Session session, String name) {
    return find(
        session,
        RESOURCE_KIND_GROUP,
        "group name",
        name,
        coordinator ->
            coordinator
                .state()
                .group(name)
                .map(group -> new Group(group.row(), group.classicMembers())));
  }

  public CompletableFuture<List<Holder>> holders(Session session) {
    Caller caller = session.caller();
    return list(
        session,
        coordinator ->
            coordinator.state().holders().stream()
                .filter(
                    row ->
                        caller.mayDescribe(
                            RESOURCE_KIND_TRANSACTIONAL_ID, row.getCurrent().getTransactionalId()))
                .map(row -> holderOf(row, coordinator, caller)));
  }

  public CompletableFuture<Optional<Holder>> holder(Session session, String id) {
    return find(
        session,
        RESOURCE_KIND_TRANSACTIONAL_ID,
        "transactional id",
        id,
        coordinator ->
            coordinator
                .state()
                .holder(id)
                .map(row -> holderOf(row, coordinator, session.caller())));
  }

  /** Its participants are only those in topics that the caller may know of. */
  private static Holder holderOf(HolderRow row, ActiveCoordinator coordinator, Caller caller) {
    List<Participant> visible =
        row.getParticipantsList().stream()
            .filter(
                participant ->
                    !TopicChecks.isInternal(participant.getTopic())
                        && caller.mayDescribe(RESOURCE_KIND_TOPIC, participant.getTopic()))
            .toList();
    long ageMs = coordinator.time() - (row.getDeadlineMs() - row.getTimeoutMs());
    return new Holder(
        row.toBuilder().clearParticipants().addAllParticipants(visible).build(),
        row.getParticipantsCount() == 0
            ? OptionalLong.empty()
            : OptionalLong.of(System.currentTimeMillis() - ageMs));
  }

  private <T> CompletableFuture<Optional<T>> find(
      Session session,
      ResourceKind kind,
      String what,
      String name,
      Function<ActiveCoordinator, Optional<T>> read) {
    return calls.read(
        session,
        Permission.toDescribe(kind, name),
        () -> {
          Coordination.checkName(what, name);
          return router.atExistingCoordinator(
              name,
              Relay.none(),
              Optional::empty,
              coordinator -> coordinator.current().thenApply(confirmed -> read.apply(coordinator)));
        });
  }

  private <T> CompletableFuture<List<T>> list(
      Session session, Function<ActiveCoordinator, Stream<T>> read) {
    return calls.read(
        session,
        Permission.ANY_RULE,
        () ->
            Futures.all(
                    led().stream()
                        .map(
                            coordinator ->
                                coordinator
                                    .current()
                                    .thenApply(confirmed -> read.apply(coordinator).toList()))
                        .toList())
                .thenApply(lists -> lists.stream().flatMap(List::stream).toList()));
  }

  /** Throws if one has no leader, since the lists of all nodes together would then leave it out. */
  private List<ActiveCoordinator> led() {
    Routing routing = router.routing();
    return Stream.ofNullable(router.metadataCache().current().topics().get(Coordination.TOPIC))
        .flatMap(topic -> Partition.of(topic).stream())
        .filter(
            partition ->
                routing.isSelf(
                    routing
                        .leaderOf(partition)
                        .orElseThrow(() -> routing.notLeader(partition))
                        .member()))
        .map(coordinators::lead)
        .toList();
  }
}
