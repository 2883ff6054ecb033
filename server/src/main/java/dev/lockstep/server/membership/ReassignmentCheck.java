package dev.lockstep.server.membership;

import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_NODES;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_REPLICA;

import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Judges the placements that an operator chooses. Each that it accepts counts against the nodes'
 * room when the next is judged.
 */
final class ReassignmentCheck {
  private final ClusterMetadata metadata;
  private final Predicate<String> isUp;
  private final Predicate<String> hasRoom;
  private final NodeLoads loads;

  ReassignmentCheck(
      ClusterMetadata metadata, Usage usage, Predicate<String> isUp, Predicate<String> hasRoom) {
    this.metadata = metadata;
    this.isUp = isUp;
    this.hasRoom = hasRoom;
    loads = new NodeLoads(metadata, usage);
  }

  /** Empty if the partition is pinned there already, or is on its way to that. */
  Optional<Operation.Builder> commandFor(
      Partition partition, List<String> names, boolean ignoreRacks) {
    checkNumber(partition, names);
    List<String> target = names.stream().map(name -> memberOn(name, partition)).toList();
    Placement placement = partition.placement();
    if (placement.getAbandoned()
        || (partition.isMoving() && !target.equals(placement.getTargetList()))) {
      throw invalid(
          "The partition is moving to %s. Wait for that move to end, or cancel it."
              .formatted(RaftGroup.names(placement.getTargetList())));
    } else if (target.equals(MovePlanner.destinationOf(partition))) {
      boolean pinned = partition.isMoving() ? placement.getRequested() : placement.getPinned();
      return pinned
          ? Optional.empty()
          : Optional.of(Operation.newBuilder().setPin(partition.reference()));
    }
    checkQuorum(partition.members(), "A partition needs a majority of its replicas to move");
    checkQuorum(target, "A majority of the nodes given must be up");
    target.stream()
        .filter(member -> !partition.members().contains(member))
        .forEach(member -> checkRoom(partition, member));
    if (!ignoreRacks && rackPairs(target) > rackPairs(partition.members())) {
      throw invalid(
          "More of the replicas would share a rack than do now, and would fail together: %s. Choose other nodes, or use `lockstep partition move --ignore-racks`."
              .formatted(racksOf(target)));
    }
    loads.move(partition, target);
    return Optional.of(
        Operation.newBuilder()
            .setStartMove(new PlannedMove(partition, target).toCommand().setRequested(true)));
  }

  private static void checkNumber(Partition partition, List<String> names) {
    int replicas = partition.topic().getReplication();
    if (names.isEmpty() || Set.copyOf(names).size() < names.size()) {
      throw invalid("Give a partition's nodes, and each of them once.");
    } else if (names.size() != replicas) {
      throw new ApiException(
          REASON_NOT_ENOUGH_NODES,
          "The replication factor of topic %s is %s, so give that many nodes, not %s. To change it, use `lockstep topic alter --replicas`."
              .formatted(UserText.quote(partition.topic().getName()), replicas, names.size()));
    } else if (partition.members().size() > replicas) {
      // A move that shrinks waits for the replicas that stay to be read back; a new one never is.
      throw invalid(
          "The partition still has more replicas than its topic asks for. Wait until those have gone.");
    }
  }

  private String memberOn(String name, Partition partition) {
    Set<String> ids = metadata.members().keySet();
    List<String> named = ids.stream().filter(id -> MemberIds.nameOf(id).equals(name)).toList();
    if (named.isEmpty()) {
      throw invalid(
          "There is no node %s. The nodes are %s."
              .formatted(UserText.quote(name), RaftGroup.names(ids)));
    } else if (named.stream().map(metadata::standingOf).anyMatch(Standing.DRAINING::equals)) {
      throw invalid("Node " + name + " is being decommissioned, so it cannot hold a replica.");
    }
    return named.stream()
        .filter(id -> metadata.standingOf(id) == Standing.ACTIVE)
        .filter(id -> partition.involves(id) || isUp.test(id))
        .findAny()
        .orElseThrow(() -> invalid("Node " + name + " is down, so it cannot take a replica."));
  }

  private void checkQuorum(List<String> members, String rule) {
    if (!RaftGroup.hasQuorum(members, isUp)) {
      throw invalid(
          "%s. Bring back %s first."
              .formatted(rule, RaftGroup.names(members.stream().filter(isUp.negate()).toList())));
    }
  }

  private void checkRoom(Partition partition, String newcomer) {
    String name = MemberIds.nameOf(newcomer);
    long size = loads.sizeOf(partition);
    if (!hasRoom.test(newcomer)) {
      throw invalid("The disk of node " + name + " is nearly full, so it cannot take a replica.");
    } else if (!loads.fits(size, newcomer)) {
      throw invalid(
          "The partition has %s MiB, but the disk of node %s has room for %s MiB, after its reserve and the moves under way."
              .formatted(size >> 20, name, Math.max(0, loads.roomOn(newcomer)) >> 20));
    } else if (loads.isAtReplicaLimit(newcomer)) {
      throw invalid(
          "Node %s would hold more than %s replicas."
              .formatted(name, metadata.maxReplicasPerNode()));
    }
  }

  private int rackPairs(List<String> members) {
    return members.stream().mapToInt(member -> loads.countInRackOf(member, members) - 1).sum() / 2;
  }

  private String racksOf(List<String> members) {
    return members.stream()
        .filter(member -> loads.countInRackOf(member, members) > 1)
        .map(
            member ->
                MemberIds.nameOf(member) + " is in " + UserText.quote(metadata.rackOf(member)))
        .collect(Collectors.joining(", "));
  }

  private static ApiException invalid(String why) {
    return new ApiException(REASON_UNKNOWN_REPLICA, why);
  }
}
