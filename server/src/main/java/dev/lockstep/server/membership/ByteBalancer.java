package dev.lockstep.server.membership;

import com.google.common.base.Suppliers;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.lockstep.server.cluster.Partition;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds the moves that even out the nodes' bytes: a large replica goes to a node with much less,
 * and a small one comes back unless the numbers of replicas stay as even without that.
 *
 * <p>It converges, because each step lowers the sum of the squares of the nodes' bytes, and gives
 * the {@link CountBalancer} nothing to undo.
 *
 * @param givers the active members
 */
record ByteBalancer(NodeLoads loads, List<String> givers, List<String> receivers, long nowMs) {
  /** Two nodes are even unless they differ by more than both of these. */
  static final long MIN_GAP_BYTES = 1L << 30;

  static final double MIN_GAP_OF_LARGER = 0.2;

  /** So that sizes which rise and fall, with compaction or retention, cause few moves. */
  static final Duration REST_AFTER_MOVE = Duration.ofHours(1);

  /** What a step must take off the larger node. */
  private static final long MIN_GAIN_BYTES = 16 << 20;

  /** How many times larger a replica must be than the one that it is exchanged for. */
  private static final double MIN_SIZE_RATIO = 1.25;

  /**
   * Any step below the whole gap is an improvement. With this margin, it takes a change in the
   * nodes' other partitions to make the way back one; the growth of the moved one never does.
   */
  private static final double MAX_GAIN_OF_GAP = 2.0 / 3;

  /** One move, or two that belong together. None if nothing is worth moving. */
  List<PlannedMove> next(List<Partition> movable) {
    Supplier<ListMultimap<String, Partition>> rested =
        Suppliers.memoize(() -> restedByMember(movable));
    Comparator<String> byBytes = Comparator.comparingLong(loads::bytesOn);
    List<String> smallestFirst = receivers.stream().sorted(byBytes).toList();
    for (String large : givers.stream().sorted(byBytes.reversed()).toList()) {
      for (String small : smallestFirst) {
        long gap = loads.bytesOn(large) - loads.bytesOn(small);
        if (gap > MIN_GAP_BYTES
            && gap > MIN_GAP_OF_LARGER * loads.bytesOn(large)
            && !loads.isAtReplicaLimit(small)) {
          List<PlannedMove> moves = between(large, small, gap, rested.get());
          if (!moves.isEmpty()) {
            return moves;
          }
        }
      }
    }
    return List.of();
  }

  private ListMultimap<String, Partition> restedByMember(List<Partition> movable) {
    ListMultimap<String, Partition> byMember = ArrayListMultimap.create();
    for (Partition partition : movable) {
      // A clock that was far ahead must not keep it from moving for as long.
      if (Math.abs(nowMs - partition.placement().getMovedAtMs()) >= REST_AFTER_MOVE.toMillis()) {
        partition.members().forEach(member -> byMember.put(member, partition));
      }
    }
    return byMember;
  }

  private List<PlannedMove> between(
      String large, String small, long gap, ListMultimap<String, Partition> rested) {
    NavigableMap<Long, Partition> outgoing =
        bySize(
            rested.get(large),
            large,
            small,
            size -> size >= MIN_GAIN_BYTES && loads.fitsWithHeadroom(size, large, small));
    if (outgoing.isEmpty()) {
      return List.of();
    }
    // A full node can take nothing back, and gets its number of replicas again once it has room.
    boolean takesOneBack = receivers.contains(large) && !loads.isAtReplicaLimit(large);
    if (loads.replicasOn(large) > loads.replicasOn(small) || !receivers.contains(large)) {
      Optional<Partition> alone = bestInExchangeFor(/* returnedSize= */ 0, gap, outgoing);
      if (alone.isPresent()) {
        return List.of(move(alone.get(), large, small));
      }
    }
    if (takesOneBack) {
      // The small replica arrives long before the large one has left, and writes go on meanwhile.
      LongPredicate leavesHalfTheRoom = size -> loads.fits(2 * size, large);
      for (Partition returned :
          bySize(rested.get(small), small, large, leavesHalfTheRoom).values()) {
        Optional<Partition> given = bestInExchangeFor(loads.sizeOf(returned), gap, outgoing);
        if (given.isPresent()) {
          return List.of(move(given.get(), large, small), move(returned, small, large));
        }
      }
    }
    return List.of();
  }

  /** One partition of each size that could go that way. */
  private NavigableMap<Long, Partition> bySize(
      List<Partition> partitions, String from, String to, LongPredicate sizeFits) {
    var bySize = new TreeMap<Long, Partition>();
    for (Partition partition : partitions) {
      long size = loads.sizeOf(partition);
      if (!partition.members().contains(to)
          && loads.rackPairsAdded(partition.members(), from, to) <= 0
          && sizeFits.test(size)) {
        bySize.putIfAbsent(size, partition);
      }
    }
    return bySize;
  }

  /** The one that leaves the smallest gap. */
  private static Optional<Partition> bestInExchangeFor(
      long returnedSize, long gap, NavigableMap<Long, Partition> outgoing) {
    long least = Math.max(returnedSize + MIN_GAIN_BYTES, (long) (returnedSize * MIN_SIZE_RATIO));
    long most = returnedSize + (long) (gap * MAX_GAIN_OF_GAP);
    if (least > most) {
      return Optional.empty();
    }
    long ideal = returnedSize + gap / 2;
    NavigableMap<Long, Partition> allowed = outgoing.subMap(least, true, most, true);
    return Stream.of(allowed.floorEntry(ideal), allowed.ceilingEntry(ideal))
        .filter(Objects::nonNull)
        .min(Comparator.comparingLong(nearest -> Math.abs(nearest.getKey() - ideal)))
        .map(Map.Entry::getValue);
  }

  /** If the preferred leader leaves, the replica whose node has the fewest takes that role. */
  private PlannedMove move(Partition partition, String from, String to) {
    var target = new ArrayList<>(PlannedMove.swap(partition, from, to).target());
    if (target.get(0).equals(to)) {
      String preferred = Collections.min(target, Comparator.comparingInt(loads::leadersOn));
      Collections.swap(target, 0, target.indexOf(preferred));
    }
    return new PlannedMove(partition, target);
  }
}
