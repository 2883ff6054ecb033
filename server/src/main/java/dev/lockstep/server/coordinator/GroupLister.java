package dev.lockstep.server.coordinator;

import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.api.v1.ListGroupsResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.GroupsAnswer;
import dev.lockstep.internal.peer.GroupsCall;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.runtime.concurrent.ConcurrencyLimit;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;

/** Gathers the groups of every coordinator from their leaders, and answers for those led here. */
public final class GroupLister {
  /** Longer than a coordinator may wait for the reports and then for the ages. */
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private static final Duration WHOLE_LIST_TIMEOUT = Duration.ofSeconds(60);

  /** Groups in the order of their names. They are complete if every coordinator has answered. */
  public record Listing(List<GroupSummary> groups, boolean complete) {}

  private final Routing routing;
  private final CoordinatorLocator locator;
  private final PeerRpc rpc;
  private final ConsumerLag lags;

  /** Or each caller would have its own copy of every group sent between the nodes. */
  private final SharedRounds<Listing> wholeLists =
      new SharedRounds<>(() -> ask(GroupsCall.getDefaultInstance(), WHOLE_LIST_TIMEOUT));

  /** A call that is cancelled leaves its caller's quota, but goes on waiting here. */
  private final ConcurrencyLimit waitingLists = new ConcurrencyLimit(1024, "lists of groups");

  /** Each is a pass over all offsets that no other call can share. */
  private final ConcurrencyLimit blockedSearches =
      new ConcurrencyLimit(8, "searches for blocked groups");

  GroupLister(
      Routing routing, CoordinatorLocator locator, PeerRpc rpc, ConsumerLag lags, Executor pool) {
    this.routing = routing;
    this.locator = locator;
    this.rpc = rpc;
    this.lags = lags;
    rpc.serve(
        Frame.BodyCase.GROUPS,
        call ->
            Futures.attemptOn(pool, () -> answer(call.getGroups().getBlockedBy()))
                .thenApply(Frame.newBuilder()::setGroupsAnswer));
  }

  /** Makes do without a coordinator that does not answer soon. */
  public CompletableFuture<Listing> available() {
    return ask(GroupsCall.getDefaultInstance(), TIMEOUT);
  }

  /** Fails rather than leave a group out, and so waits longer for a busy coordinator. */
  public CompletableFuture<ListGroupsResponse> whole() {
    return waitingLists
        .run(() -> locator.awaitKnown().thenCompose(known -> wholeLists.join()))
        .thenApply(
            listing -> {
              if (!listing.complete()) {
                throw new ApiException(
                    Reason.REASON_NO_LEADER,
                    "Some partitions of %s have no leader that answers in time, so the list would lack groups."
                        .formatted(Coordination.TOPIC));
              }
              return ListGroupsResponse.newBuilder().addAllGroups(listing.groups()).build();
            });
  }

  /** The groups that have reached the records of the id's open transaction. */
  CompletableFuture<Listing> blockedBy(String transactionalId) {
    return ask(GroupsCall.newBuilder().setBlockedBy(transactionalId).build(), TIMEOUT)
        .thenApply(
            all ->
                new Listing(
                    all.groups().stream().filter(each -> each.getBlockedPartitions() > 0).toList(),
                    all.complete()));
  }

  private CompletableFuture<Listing> ask(GroupsCall call, Duration timeout) {
    int coordinators = locator.known().size();
    if (coordinators == 0) {
      return CompletableFuture.completedFuture(new Listing(List.of(), /* complete= */ true));
    }
    return rpc.askAll(Frame.newBuilder().setGroups(call), timeout, Frame::getGroupsAnswer)
        .successful()
        .thenApply(
            answers -> {
              Map<Integer, List<GroupSummary>> byCoordinator = new HashMap<>();
              answers.values().stream()
                  .flatMap(answer -> answer.getCoordinatorsList().stream())
                  .forEach(one -> byCoordinator.put(one.getPartition(), one.getGroupsList()));
              return new Listing(
                  byCoordinator.values().stream()
                      .flatMap(List::stream)
                      .sorted(Comparator.comparing(GroupSummary::getName))
                      .toList(),
                  byCoordinator.size() >= coordinators);
            });
  }

  private CompletableFuture<GroupsAnswer> answer(String blockedBy) {
    return confirmLeaderships()
        .thenCompose(
            confirmed ->
                (blockedBy.isEmpty()
                        ? lags.ofLed()
                        : blockedSearches.run(() -> lags.ofLedBlockedBy(blockedBy)))
                    .thenApply(led -> only(confirmed, led)));
  }

  /**
   * The coordinators whose rows here have every acknowledged change: a deposed leader's may not.
   */
  private CompletableFuture<Set<Integer>> confirmLeaderships() {
    Set<Integer> confirmed = ConcurrentHashMap.newKeySet();
    List<CompletableFuture<Boolean>> asked =
        locator.known().stream()
            .filter(coordinator -> routing.ledReplica(coordinator).isPresent())
            .map(
                coordinator ->
                    Futures.attempt(() -> routing.current(coordinator))
                        .handle(
                            (replica, failure) ->
                                failure == null && confirmed.add(coordinator.number())))
            .toList();
    return Futures.all(asked).thenApply(done -> confirmed);
  }

  private static GroupsAnswer only(Set<Integer> coordinators, GroupsAnswer all) {
    return GroupsAnswer.newBuilder()
        .addAllCoordinators(
            all.getCoordinatorsList().stream()
                .filter(each -> coordinators.contains(each.getPartition()))
                .toList())
        .build();
  }
}
