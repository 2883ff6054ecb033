package dev.lockstep.server.membership;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What each member will hold once the moves that are under way or planned have ended. */
final class NodeLoads {
  /** Balancing leaves this part of a disk free for growth. */
  private static final double HEADROOM = 0.2;

  private final Usage usage;
  private final int maxReplicas;
  private final Map<String, String> racks = new HashMap<>();
  private final Multiset<String> replicas = HashMultiset.create();
  private final Multiset<String> leaders = HashMultiset.create();
  private final Map<String, Long> bytes = new HashMap<>();

  /** Whole replicas, however much of them has arrived. What leaves frees nothing until it has. */
  private final Map<String, Long> incomingBytes = new HashMap<>();

  NodeLoads(ClusterMetadata metadata, Usage usage) {
    this.usage = usage;
    maxReplicas = metadata.maxReplicasPerNode();
    metadata.members().keySet().forEach(member -> racks.put(member, metadata.rackOf(member)));
    for (Partition partition : Partition.allOf(metadata)) {
      count(partition.members(), sizeOf(partition), 1);
      if (partition.isMoving()) {
        move(partition, partition.placement().getTargetList());
      }
    }
  }

  void move(Partition partition, List<String> target) {
    long size = sizeOf(partition);
    count(partition.members(), size, -1);
    count(target, size, 1);
    target.stream()
        .filter(member -> !partition.members().contains(member))
        .forEach(member -> incomingBytes.merge(member, size, Long::sum));
  }

  private void count(List<String> placement, long size, int change) {
    for (String member : placement) {
      replicas.setCount(member, replicas.count(member) + change);
      bytes.merge(member, change * size, Long::sum);
    }
    leaders.setCount(placement.get(0), leaders.count(placement.get(0)) + change);
  }

  /** For a replica that is to go, and whose move is not planned yet. */
  void discount(String member) {
    replicas.remove(member);
  }

  long sizeOf(Partition partition) {
    return usage.sizeOf(partition);
  }

  Multiset<String> replicas() {
    return Multisets.unmodifiableMultiset(replicas);
  }

  int replicasOn(String member) {
    return replicas.count(member);
  }

  /** The partitions whose preferred leader it is. */
  int leadersOn(String member) {
    return leaders.count(member);
  }

  long bytesOn(String member) {
    return bytes.getOrDefault(member, 0L);
  }

  /** Orders members from the emptiest. */
  Comparator<String> byLoad() {
    return Comparator.comparingInt(this::replicasOn).thenComparingLong(this::bytesOn);
  }

  boolean isAtReplicaLimit(String member) {
    return replicasOn(member) >= maxReplicas;
  }

  /** Unlimited for a member that has not reported. */
  long roomOn(String member) {
    Usage.Space space = usage.disks().get(member);
    return space == null
        ? Long.MAX_VALUE
        : space.roomBytes() - incomingBytes.getOrDefault(member, 0L);
  }

  boolean fits(long size, String member) {
    return size == 0 || size <= roomOn(member);
  }

  /** Whether the receiver keeps its headroom, or at least more room than the giver has now. */
  boolean fitsWithHeadroom(long size, String from, String to) {
    Usage.Space space = usage.disks().get(to);
    return size == 0
        || space == null
        || (fits(size, to)
            && roomOn(to) - size
                >= Math.min(roomOn(from), (long) (HEADROOM * space.capacityBytes())));
  }

  /** How many of the others share the member's rack. */
  int countInRackOf(String member, List<String> among) {
    String rack = racks.getOrDefault(member, member);
    int count = 0;
    for (String other : among) {
      count += rack.equals(racks.getOrDefault(other, other)) ? 1 : 0;
    }
    return count;
  }

  /** By how many the pairs of replicas that share a rack would grow, if one moved. */
  int rackPairsAdded(List<String> members, String from, String to) {
    int besideTo = countInRackOf(to, members) - countInRackOf(to, List.of(from));
    return besideTo - (countInRackOf(from, members) - 1);
  }

  /** The best of the candidates for one more replica: in the rack with the fewest, and emptiest. */
  Optional<String> spare(Stream<String> candidates, List<String> beside) {
    Set<String> names = beside.stream().map(MemberIds::nameOf).collect(Collectors.toSet());
    return candidates
        .filter(id -> !names.contains(MemberIds.nameOf(id)) && !isAtReplicaLimit(id))
        .min(
            Comparator.comparingInt((String id) -> countInRackOf(id, beside))
                .thenComparing(byLoad()));
  }
}
