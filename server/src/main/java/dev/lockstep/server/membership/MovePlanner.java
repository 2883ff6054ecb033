package dev.lockstep.server.membership;

import com.google.common.collect.ListMultimap;
import dev.lockstep.api.v1.MoveCause;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.server.cluster.MoveCauses;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Chooses the next moves: first those that give each partition its replicas, then those that
 * balance the nodes.
 */
final class MovePlanner {
  /**
   * In the whole cluster. A node fetches a few at a time, and the rest wait their turn there.
   * Repairs count only each other, so that an operator's many moves cannot hold them up.
   */
  static final int MAX_MOVES = 8;

  /** With one, compaction would rely on a single copy. */
  static final int MIN_VOTERS_AFTER_EVICTION = 2;

  private final ClusterMetadata metadata;
  private final Predicate<String> isUp;
  private final Usage usage;
  private final NodeLoads loads;
  private final List<String> receivers;
  private final List<Partition> movable = new ArrayList<>();
  private final List<StartMove> planned = new ArrayList<>();
  private int movesUnderWay;
  private int repairsUnderWay;
  private boolean hasSurplus;

  /** A partition without a leader cannot move, and must not keep others from it. */
  MovePlanner(
      ClusterMetadata metadata,
      Usage usage,
      Predicate<String> isUp,
      Predicate<String> canReceive,
      Predicate<Partition> hasLeader) {
    this.metadata = metadata;
    this.usage = usage;
    this.isUp = isUp;
    loads = new NodeLoads(metadata, usage);
    receivers =
        metadata.members().keySet().stream()
            .filter(isUp.and(canReceive).and(this::isActive))
            .toList();
    for (Partition partition : Partition.allOf(metadata)) {
      if (hasLeader.test(partition) && partition.isMoving()) {
        movesUnderWay++;
        repairsUnderWay += MoveCauses.isOptional(MoveCauses.of(partition, metadata)) ? 0 : 1;
      } else if (hasLeader.test(partition)) {
        movable.add(partition);
      }
    }
    // What has moved before moves last.
    movable.sort(Comparator.comparingLong(partition -> partition.placement().getEpoch()));
  }

  static List<String> destinationOf(Partition partition) {
    return partition.isMoving() ? partition.placement().getTargetList() : partition.members();
  }

  /** Call this or {@link #planRepairs}, once. */
  List<StartMove> plan() {
    var unused = planRepairs();
    List<String> active = metadata.members().keySet().stream().filter(this::isActive).toList();
    // A node that is away would be made to look underused, or its share would be taken for lost.
    if (hasPlacesFor(1) && active.stream().allMatch(isUp)) {
      movable.removeIf(
          partition ->
              partition.placement().getPinned()
                  || !partition.members().stream().allMatch(this::isActive));
      balanceCounts(active);
      // Until the other moves are known, the nodes' bytes are not.
      if (planned.isEmpty() && repairsUnderWay == 0 && !hasSurplus) {
        balanceBytes(active);
      }
    }
    return planned;
  }

  /** Only what gives each partition its replicas, which a pin does not prevent. */
  List<StartMove> planRepairs() {
    if (repairsUnderWay >= MAX_MOVES) {
      return planned;
    }
    ListMultimap<Long, String> surplus =
        new SurplusReplicas(metadata, isUp, receivers::contains, loads.replicas()).choose();
    for (Partition partition : List.copyOf(movable)) {
      if (repairsUnderWay + planned.size() < MAX_MOVES) {
        repaired(partition, surplus.get(partition.id()))
            .ifPresent(target -> add(new PlannedMove(partition, target)));
      }
    }
    // What is about to go is no reason to move anything else.
    surplus.values().forEach(loads::discount);
    hasSurplus = !surplus.isEmpty();
    return planned;
  }

  private void balanceCounts(List<String> active) {
    double mean = active.stream().mapToInt(loads::replicasOn).average().orElse(0);
    var balancer = new CountBalancer(loads, receivers, mean);
    for (CountBalancer.Rule rule : balancer.rules()) {
      boolean found = true;
      while (found && hasPlacesFor(1)) {
        Optional<PlannedMove> move = balancer.next(rule, movable);
        move.ifPresent(this::add);
        found = move.isPresent();
      }
    }
  }

  private void balanceBytes(List<String> active) {
    var balancer = new ByteBalancer(loads, active, receivers, usage.takenAtMs());
    boolean found = true;
    while (found && hasPlacesFor(2)) {
      List<PlannedMove> moves = balancer.next(movable);
      moves.forEach(this::add);
      found = !moves.isEmpty();
    }
  }

  private boolean hasPlacesFor(int moves) {
    return movesUnderWay + planned.size() + moves <= MAX_MOVES;
  }

  private void add(PlannedMove move) {
    movable.removeIf(partition -> partition.id() == move.partition().id());
    loads.move(move.partition(), move.target());
    planned.add(move.toCommand().build());
  }

  /** A replica that it drops is taken from the surplus. */
  private Optional<List<String>> repaired(Partition partition, List<String> surplus) {
    List<String> members = partition.members();
    int wanted = partition.topic().getReplication();
    for (String member : members) {
      if (!isActive(member)) {
        List<String> rest = without(members, member);
        Standing standing = metadata.standingOf(member);
        Optional<String> spare = spareFor(partition, member);
        if (spare.isPresent() && members.size() <= wanted) {
          return Optional.of(PlannedMove.swap(partition, member, spare.get()).target());
        }
        if (standing == Standing.GONE
            || (standing == Standing.EVICTED && rest.size() >= MIN_VOTERS_AFTER_EVICTION)
            || (rest.size() >= wanted && (!isUp.test(member) || rest.stream().allMatch(isUp)))) {
          surplus.remove(member);
          return Optional.of(rest);
        }
      }
    }
    if (members.size() < wanted) {
      return spare(partition, members)
          .map(spare -> Stream.concat(members.stream(), Stream.of(spare)).toList());
    }
    return surplus.isEmpty() ? Optional.empty() : Optional.of(without(members, surplus.remove(0)));
  }

  /** Whether a move that only adds or only removes a replica has lost its reason. */
  boolean isOutdated(Partition partition) {
    List<String> members = partition.members();
    List<String> target = partition.placement().getTargetList();
    int wanted = partition.topic().getReplication();
    if (!partition.isMoving() || target.size() == members.size()) {
      return false;
    }
    if (target.size() > members.size()) {
      return target.size() > wanted;
    }
    return members.stream()
        .filter(leaver -> !target.contains(leaver))
        .anyMatch(
            leaver ->
                (isActive(leaver) && target.size() < wanted)
                    // The node that is down should go instead.
                    || (isUp.test(leaver) && !target.stream().allMatch(isUp)));
  }

  /**
   * Whether the move restores nothing, and would keep a replica that has to be replaced. It may
   * wait for hours behind others, and a partition that is moving cannot be repaired.
   */
  boolean blocksRepair(Partition partition) {
    return partition.isMoving()
        && MoveCauses.byEffect(partition, metadata) == MoveCause.MOVE_CAUSE_BALANCE
        && !partition.placement().getTargetList().stream().allMatch(this::isActive);
  }

  /** A node with a new disk gets its own replicas back, even if it is not ready for them yet. */
  private Optional<String> spareFor(Partition partition, String leaver) {
    List<String> rest = without(partition.members(), leaver);
    Optional<String> newIncarnation =
        metadata.members().keySet().stream()
            .filter(id -> isActive(id) && MemberIds.nameOf(id).equals(MemberIds.nameOf(leaver)))
            .filter(id -> !rest.contains(id))
            .findAny();
    return newIncarnation.isPresent()
        ? newIncarnation.filter(receivers::contains)
        : spare(partition, rest);
  }

  /** If the replica seems to fit nowhere, it is still tried: retention may free the room. */
  private Optional<String> spare(Partition partition, List<String> beside) {
    long size = loads.sizeOf(partition);
    return loads
        .spare(receivers.stream().filter(id -> loads.fits(size, id)), beside)
        .or(() -> loads.spare(receivers.stream(), beside));
  }

  static long countInRackOf(ClusterMetadata metadata, String member, List<String> among) {
    return among.stream().filter(id -> metadata.rackOf(id).equals(metadata.rackOf(member))).count();
  }

  private boolean isActive(String member) {
    return metadata.standingOf(member) == Standing.ACTIVE;
  }

  static List<String> without(List<String> members, String leaver) {
    return members.stream().filter(member -> !member.equals(leaver)).toList();
  }
}
