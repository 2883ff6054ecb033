package dev.lockstep.server.membership;

import dev.lockstep.server.cluster.Partition;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Finds the moves that spread each partition over racks, and even out the nodes' numbers of
 * replicas. Of the partitions that would do, it takes the one that evens out their bytes too.
 */
record CountBalancer(NodeLoads loads, List<String> receivers, double meanReplicas) {
  /** Whether moving a partition's replica is an improvement. */
  interface Rule {
    boolean favours(List<String> members, String from, String to);
  }

  private record Route(String from, String to) {}

  /** In the order in which they apply. */
  List<Rule> rules() {
    return List.of(
        this::spreadsOverRacks,
        this::evensReplicasAndLeaders,
        this::crossesMean,
        this::evensReplicas);
  }

  private boolean spreadsOverRacks(List<String> members, String from, String to) {
    return loads.rackPairsAdded(members, from, to) < 0;
  }

  private boolean evensReplicasAndLeaders(List<String> members, String from, String to) {
    return crossesMean(members, from, to)
        && from.equals(members.get(0)) == (loads.leadersOn(from) > loads.leadersOn(to) + 1);
  }

  /** No later move has to make up for such a one, so nothing is copied twice. */
  private boolean crossesMean(List<String> members, String from, String to) {
    return loads.replicasOn(from) > meanReplicas
        && loads.replicasOn(to) < meanReplicas
        && evensReplicas(members, from, to);
  }

  private boolean evensReplicas(List<String> members, String from, String to) {
    return loads.replicasOn(from) > loads.replicasOn(to) + 1
        && loads.rackPairsAdded(members, from, to) <= 0;
  }

  Optional<PlannedMove> next(Rule rule, List<Partition> movable) {
    // Thousands of partitions share a few placements.
    var settled = new HashSet<List<String>>();
    for (Partition partition : movable) {
      List<String> members = partition.members();
      if (settled.contains(members)) {
        continue;
      } else if (routeOf(rule, members, /* size= */ 0).isEmpty()) {
        settled.add(members);
        continue;
      }
      Optional<Route> route = routeOf(rule, members, loads.sizeOf(partition));
      if (route.isPresent()) {
        return Optional.of(bestAlong(route.get(), rule, partition, movable));
      }
    }
    return Optional.empty();
  }

  private Optional<Route> routeOf(Rule rule, List<String> members, long size) {
    for (String from : members.stream().sorted(loads.byLoad().reversed()).toList()) {
      Stream<String> withRoom =
          receivers.stream().filter(id -> loads.fitsWithHeadroom(size, from, id));
      Optional<String> to =
          loads
              .spare(withRoom, MovePlanner.without(members, from))
              .filter(id -> rule.favours(members, from, id));
      if (to.isPresent()) {
        return Optional.of(new Route(from, to.get()));
      }
    }
    return Optional.empty();
  }

  /** With replicas of the ideal size, the two nodes' bytes would be even when their counts are. */
  private PlannedMove bestAlong(
      Route route, Rule rule, Partition possible, List<Partition> movable) {
    String from = route.from();
    String to = route.to();
    long ideal =
        (loads.bytesOn(from) - loads.bytesOn(to))
            / Math.max(1, loads.replicasOn(from) - loads.replicasOn(to));
    Partition best = possible;
    for (Partition partition : movable) {
      long size = loads.sizeOf(partition);
      List<String> members = partition.members();
      if (Math.abs(size - ideal) < Math.abs(loads.sizeOf(best) - ideal)
          && members.contains(from)
          && !members.contains(to)
          && rule.favours(members, from, to)
          && loads.fitsWithHeadroom(size, from, to)) {
        best = partition;
      }
    }
    return PlannedMove.swap(best, from, to);
  }
}
