package dev.lockstep.server.broker;

import dev.lockstep.api.v1.NodeAddress;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.coordinator.ActiveCoordinator;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.UserText;
import java.util.Comparator;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Runs a call's work on this node if it belongs here, and otherwise has the call relayed. Without a
 * relay the work runs here anyway, so it must refuse if this node does not lead.
 */
record Router(Routing routing, MetadataCache metadataCache, CoordinatorService coordinators) {
  /** What is done at the leader of a coordinator. */
  interface CoordinatorWork<R> {
    CompletableFuture<R> run(Partition partition, ActiveCoordinator coordinator);
  }

  <R> CompletableFuture<R> atLeader(
      RaftGroup group, Relay<R> relay, Supplier<CompletableFuture<R>> work) {
    return relay.isEnabled()
        ? routing.withLeader(group, leader -> atMember(leader, group, relay, work))
        : work.get();
  }

  <R> CompletableFuture<R> atMember(
      String member, RaftGroup group, Relay<R> relay, Supplier<CompletableFuture<R>> work) {
    if (routing.isSelf(member)) {
      return work.get();
    }
    if (!relay.isEnabled() || !routing.isUp(member)) {
      throw ApiErrors.unreachable(MemberIds.nameOf(member), "it is down");
    }
    NodeAddress node = routing.addressOf(member);
    return relay.to(
        group instanceof Partition partition
            ? new Relay.Target(member, node, partition.topic().getId(), partition.number())
            : new Relay.Target(member, node, "", 0));
  }

  <R> CompletableFuture<R> atController(Relay<R> relay, Supplier<CompletableFuture<R>> work) {
    return atLeader(metadataCache, relay, work);
  }

  /** The look-up of a partition that a request names. An empty id stands for any. */
  static Function<ClusterMetadata, Partition> partition(String topic, String topicId, int number) {
    return metadata -> new Partition(metadata.topic(topic, topicId), number);
  }

  /** The look-up also fails unless the node has a replica, which it may have got a moment ago. */
  static Function<ClusterMetadata, Partition> withReplicaOn(
      String node, Function<ClusterMetadata, Partition> lookUp) {
    return lookUp.andThen(
        partition -> {
          var unused = partition.memberOn(node);
          return partition;
        });
  }

  <R> CompletableFuture<R> atPartition(
      Function<ClusterMetadata, Partition> lookUp,
      Relay<R> relay,
      Function<Partition, CompletableFuture<R>> work) {
    return metadataCache
        .lookUp(lookUp)
        .thenCompose(partition -> atLeader(partition, relay, () -> work.apply(partition)));
  }

  /** At the coordinator of a group or a transactional id. It is created if none exists. */
  <R> CompletableFuture<R> atCoordinator(String name, Relay<R> relay, CoordinatorWork<R> work) {
    return coordinators
        .locator()
        .findOrCreate(name)
        .thenCompose(found -> atCoordinator(found, relay, work));
  }

  /** As {@link #atCoordinator}, for a client that must have come to the right node itself. */
  <R> CompletableFuture<R> atOwnCoordinator(String what, String name, CoordinatorWork<R> work) {
    Coordination.checkName(what, name);
    return atCoordinator(name, Relay.none(), work);
  }

  /** For a call that has its answer at once if no coordinator exists. */
  <R> CompletableFuture<R> atExistingCoordinator(
      String name,
      Relay<R> relay,
      Supplier<R> ifNone,
      Function<ActiveCoordinator, CompletableFuture<R>> work) {
    return coordinators
        .locator()
        .find(name)
        .thenCompose(
            found ->
                found.isPresent()
                    ? atCoordinator(
                        found.get(), relay, (at, coordinator) -> work.apply(coordinator))
                    : CompletableFuture.completedFuture(ifNone.get()));
  }

  <R> CompletableFuture<R> atCoordinatorNumber(
      int number, Relay<R> relay, R ifNone, CoordinatorWork<R> work) {
    // Any name will do to learn whether they exist.
    return coordinators
        .locator()
        .find("")
        .thenCompose(
            any ->
                any.isEmpty()
                    ? CompletableFuture.completedFuture(ifNone)
                    : atCoordinator(new Partition(any.get().topic(), number), relay, work));
  }

  private <R> CompletableFuture<R> atCoordinator(
      Partition partition, Relay<R> relay, CoordinatorWork<R> work) {
    return atLeader(partition, relay, () -> work.run(partition, coordinators.lead(partition)));
  }

  /** While a node's disk is being replaced, two members have its name. */
  String memberNamed(String node) {
    return metadataCache.current().members().keySet().stream()
        .filter(member -> MemberIds.nameOf(member).equals(node))
        .max(Comparator.comparing(member -> routing.isSelf(member) || routing.isUp(member)))
        .orElseThrow(
            () -> ApiErrors.invalid("The cluster has no node " + UserText.quote(node) + "."));
  }
}
