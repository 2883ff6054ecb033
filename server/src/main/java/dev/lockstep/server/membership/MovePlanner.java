package dev.lockstep.server.membership;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multiset;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Chooses the next moves: first those that give each partition its replicas, then those that spread
 * them.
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
  private final List<String> receivers;
  private final List<Partition> movable = new ArrayList<>();

  /** As they will be once the moves under way have ended. */
  private final Multiset<String> replicas = HashMultiset.create();

  private final Multiset<String> leaders = HashMultiset.create();
  private final List<StartMove> planned = new ArrayList<>();
  private int movesUnderWay;
  private int repairsUnderWay;

  /** A partition without a leader cannot move, and must not keep others from it. */
  MovePlanner(
      ClusterMetadata metadata,
      Predicate<String> isUp,
      Predicate<String> canReceive,
      Predicate<Partition> hasLeader) {
    this.metadata = metadata;
    this.isUp = isUp;
    receivers =
        metadata.members().keySet().stream()
            .filter(isUp.and(canReceive).and(this::isActive))
            .toList();
    for (Partition partition : Partition.allOf(metadata)) {
      count(destinationOf(partition), 1);
      if (hasLeader.test(partition) && partition.isMoving()) {
        movesUnderWay++;
        repairsUnderWay += needsRepair(partition) ? 1 : 0;
      } else if (hasLeader.test(partition)) {
        movable.add(partition);
      }
    }
    // What has moved before moves last, since an operator may have chosen its place.
    movable.sort(Comparator.comparingLong(partition -> partition.placement().getEpoch()));
  }

  static List<String> destinationOf(Partition partition) {
    return partition.isMoving() ? partition.placement().getTargetList() : partition.members();
  }

  private boolean needsRepair(Partition partition) {
    return partition.members().size() != partition.topic().getReplication()
        || !partition.members().stream().allMatch(this::isActive);
  }

  List<StartMove> plan() {
    if (repairsUnderWay >= MAX_MOVES) {
      return planned;
    }
    ListMultimap<Long, String> surplus =
        new SurplusReplicas(metadata, isUp, receivers::contains, replicas).choose();
    planEach(repairsUnderWay, partition -> repaired(partition, surplus.get(partition.id())));
    // What is about to go is no reason to move anything else.
    surplus.values().forEach(replicas::remove);
    // A node that is away would be made to look underused, or its share would be taken for lost.
    if (metadata.members().keySet().stream().filter(this::isActive).allMatch(isUp)) {
      planSwaps(this::spreadOverRacks);
      planSwaps(members -> balanced(members, /* onlyIfLeadersBalanceToo= */ true));
      planSwaps(members -> balanced(members, /* onlyIfLeadersBalanceToo= */ false));
    }
    return planned;
  }

  /** Thousands of partitions share a few placements, whose answers hold until a move is planned. */
  private void planSwaps(Function<List<String>, Optional<List<String>>> rule) {
    var answers = new HashMap<List<String>, Optional<List<String>>>();
    planEach(
        movesUnderWay,
        partition -> {
          Optional<List<String>> target = answers.computeIfAbsent(partition.members(), rule);
          if (target.isPresent()) {
            answers.clear();
          }
          return target;
        });
  }

  private void planEach(int underWay, Function<Partition, Optional<List<String>>> rule) {
    for (Iterator<Partition> each = movable.iterator();
        each.hasNext() && underWay + planned.size() < MAX_MOVES; ) {
      Partition partition = each.next();
      Optional<List<String>> target = rule.apply(partition);
      if (target.isPresent()) {
        each.remove();
        count(partition.members(), -1);
        count(target.get(), 1);
        var move = StartMove.newBuilder().setPlacement(partition.reference());
        planned.add(move.addAllTarget(target.get()).build());
      }
    }
  }

  /** A replica that it drops is taken from the surplus. */
  private Optional<List<String>> repaired(Partition partition, List<String> surplus) {
    List<String> members = partition.members();
    int wanted = partition.topic().getReplication();
    for (String member : members) {
      if (!isActive(member)) {
        List<String> rest = without(members, member);
        Standing standing = metadata.standingOf(member);
        Optional<String> spare = spareFor(member, rest);
        if (spare.isPresent() && members.size() <= wanted) {
          return Optional.of(swapped(members, member, spare.get()));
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
      return spare(members)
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

  /** A node with a new disk gets its own replicas back, even if it is not ready for them yet. */
  private Optional<String> spareFor(String leaver, List<String> rest) {
    Optional<String> newIncarnation =
        metadata.members().keySet().stream()
            .filter(id -> isActive(id) && MemberIds.nameOf(id).equals(MemberIds.nameOf(leaver)))
            .filter(id -> !rest.contains(id))
            .findAny();
    return newIncarnation.isPresent() ? newIncarnation.filter(receivers::contains) : spare(rest);
  }

  private Optional<String> spare(List<String> beside) {
    Set<String> names = beside.stream().map(MemberIds::nameOf).collect(Collectors.toSet());
    return receivers.stream()
        .filter(id -> !names.contains(MemberIds.nameOf(id)))
        .filter(id -> replicas.count(id) < metadata.maxReplicasPerNode())
        .min(
            Comparator.comparingLong((String id) -> countInRackOf(id, beside))
                .thenComparing(replicas::count));
  }

  private Optional<List<String>> spreadOverRacks(List<String> members) {
    return swapWhere(
        members, (from, to, rest) -> countInRackOf(to, rest) < countInRackOf(from, rest));
  }

  /** The newcomer takes the leaver's place in the order, and so may become the preferred leader. */
  private Optional<List<String>> balanced(List<String> members, boolean onlyIfLeadersBalanceToo) {
    String preferred = members.get(0);
    return swapWhere(
        members,
        (from, to, rest) ->
            replicas.count(from) > replicas.count(to) + 1
                && countInRackOf(to, rest) <= countInRackOf(from, rest)
                && (!onlyIfLeadersBalanceToo
                    || from.equals(preferred) == (leaders.count(from) > leaders.count(to) + 1)));
  }

  private interface Improvement {
    boolean of(String from, String to, List<String> rest);
  }

  private Optional<List<String>> swapWhere(List<String> members, Improvement improvement) {
    if (members.stream().allMatch(this::isActive)) {
      for (String from :
          members.stream().sorted(Comparator.comparing(replicas::count).reversed()).toList()) {
        List<String> rest = without(members, from);
        Optional<String> to = spare(rest).filter(id -> improvement.of(from, id, rest));
        if (to.isPresent()) {
          return Optional.of(swapped(members, from, to.get()));
        }
      }
    }
    return Optional.empty();
  }

  private long countInRackOf(String member, List<String> among) {
    return countInRackOf(metadata, member, among);
  }

  static long countInRackOf(ClusterMetadata metadata, String member, List<String> among) {
    return among.stream().filter(id -> metadata.rackOf(id).equals(metadata.rackOf(member))).count();
  }

  private boolean isActive(String member) {
    return metadata.standingOf(member) == Standing.ACTIVE;
  }

  private void count(List<String> placement, int change) {
    placement.forEach(member -> replicas.setCount(member, replicas.count(member) + change));
    leaders.setCount(placement.get(0), leaders.count(placement.get(0)) + change);
  }

  static List<String> without(List<String> members, String leaver) {
    return members.stream().filter(member -> !member.equals(leaver)).toList();
  }

  private static List<String> swapped(List<String> members, String from, String to) {
    return members.stream().map(member -> member.equals(from) ? to : member).toList();
  }
}
