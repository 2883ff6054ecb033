package dev.lockstep.server.membership;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multiset;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Chooses which replicas go once a replication factor is lowered. It chooses for all partitions
 * together, and leaves the nodes as even as they can be. Otherwise the balancer would copy back
 * what was just deleted.
 */
final class SurplusReplicas {
  /** One partition's replicas. The first of the surplus goes first. */
  private record Choice(String preferred, List<String> kept, List<String> surplus) {}

  /** A partition keeps its replica on {@code to} instead of the one on {@code from}. */
  private record Swap(Choice choice, String from, String to) {}

  private final ClusterMetadata metadata;
  private final Predicate<String> isUp;
  private final Predicate<String> canReceive;

  /** Without the surplus that is chosen so far. */
  private final Multiset<String> replicas;

  private final ListMultimap<String, Choice> choicesByMember = ArrayListMultimap.create();

  /**
   * @param replicas each member's, once the moves under way have ended
   */
  SurplusReplicas(
      ClusterMetadata metadata,
      Predicate<String> isUp,
      Predicate<String> canReceive,
      Multiset<String> replicas) {
    this.metadata = metadata;
    this.isUp = isUp;
    this.canReceive = canReceive;
    this.replicas = HashMultiset.create(replicas);
  }

  /** The members that lose a replica, by the partition's id and in the order in which they do. */
  ListMultimap<Long, String> choose() {
    var choices = new HashMap<Long, Choice>();
    for (Partition partition : Partition.allOf(metadata)) {
      List<String> members = MovePlanner.destinationOf(partition);
      if (members.size() > partition.topic().getReplication()) {
        choices.put(partition.id(), chooseAlone(members, partition.topic().getReplication()));
      }
    }
    evenOut(/* keepPreferred= */ true);
    evenOut(/* keepPreferred= */ false);
    ListMultimap<Long, String> surplus = ArrayListMultimap.create();
    choices.forEach((partition, choice) -> surplus.putAll(partition, choice.surplus()));
    return surplus;
  }

  private Choice chooseAlone(List<String> members, int wanted) {
    var choice = new Choice(members.get(0), new ArrayList<>(members), new ArrayList<>());
    members.forEach(member -> choicesByMember.put(member, choice));
    while (choice.kept().size() > wanted) {
      String leaver = leastNeeded(choice);
      choice.kept().remove(leaver);
      choice.surplus().add(leaver);
      replicas.remove(leaver);
    }
    return choice;
  }

  /** The preferred leader stays where it can, so that leadership remains as even as it was. */
  private String leastNeeded(Choice choice) {
    return Collections.max(
        choice.kept(),
        Comparator.comparing((String id) -> !isUp.test(id))
            .thenComparing(id -> metadata.standingOf(id) != Standing.ACTIVE)
            .thenComparingLong(id -> MovePlanner.countInRackOf(metadata, id, choice.kept()))
            .thenComparing(id -> !canReceive.test(id))
            .thenComparing(id -> !id.equals(choice.preferred()))
            .thenComparing(replicas::count));
  }

  /** It ends, since each step brings two members' numbers closer. */
  private void evenOut(boolean keepPreferred) {
    boolean improved = true;
    while (improved) {
      improved =
          choicesByMember.keySet().stream()
              .sorted(Comparator.comparing(replicas::count).reversed())
              .anyMatch(member -> relieve(member, keepPreferred));
    }
  }

  /** Searches, breadth first, for swaps that pass a replica on to a member with two fewer. */
  private boolean relieve(String loaded, boolean keepPreferred) {
    var reachedBy = new HashMap<String, Swap>();
    var queue = new ArrayDeque<>(List.of(loaded));
    while (!queue.isEmpty()) {
      String from = queue.remove();
      for (Choice choice : choicesByMember.get(from)) {
        if (!choice.kept().contains(from) || (keepPreferred && from.equals(choice.preferred()))) {
          continue;
        }
        for (String to : choice.surplus()) {
          if (!to.equals(loaded) && !reachedBy.containsKey(to) && isAsSafe(choice, from, to)) {
            reachedBy.put(to, new Swap(choice, from, to));
            if (replicas.count(loaded) > replicas.count(to) + 1) {
              swapAlong(reachedBy, to);
              return true;
            }
            queue.add(to);
          }
        }
      }
    }
    return false;
  }

  private boolean isAsSafe(Choice choice, String from, String to) {
    List<String> rest = MovePlanner.without(choice.kept(), from);
    return canReceive.test(to)
        && MovePlanner.countInRackOf(metadata, to, rest)
            <= MovePlanner.countInRackOf(metadata, from, rest);
  }

  private void swapAlong(Map<String, Swap> reachedBy, String last) {
    for (Swap swap = reachedBy.get(last); swap != null; swap = reachedBy.get(swap.from())) {
      Collections.replaceAll(swap.choice().kept(), swap.from(), swap.to());
      Collections.replaceAll(swap.choice().surplus(), swap.to(), swap.from());
      replicas.remove(swap.from());
      replicas.add(swap.to());
    }
  }
}
