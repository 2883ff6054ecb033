package dev.lockstep.server.cluster;

import static java.util.Comparator.comparing;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;

/**
 * Chooses nodes for one topic's new partitions: in different racks, and even within the topic
 * first, then the cluster.
 */
final class ReplicaPlacer {
  /** Counts by member. */
  private static final class Load {
    final Multiset<String> replicas = HashMultiset.create();
    final Multiset<String> leaders = HashMultiset.create();

    /** Pairs of a preferred leader and the replica next in line. */
    final Multiset<List<String>> failoverPairs = HashMultiset.create();

    void add(Placement placement) {
      List<String> members = placement.getReplicasList();
      replicas.addAll(members);
      leaders.add(members.get(0));
      failoverPairs.add(List.copyOf(members.subList(0, Math.min(2, members.size()))));
    }
  }

  private final ClusterMetadata metadata;
  private final List<String> members;
  private final Predicate<String> isUp;
  private final Load topic = new Load();
  private final Load cluster = new Load();

  ReplicaPlacer(ClusterMetadata metadata, List<Placement> existing, Predicate<String> isUp) {
    this.metadata = metadata;
    members = metadata.stayingMembers();
    this.isUp = isUp;
    existing.forEach(topic::add);
    for (TopicRecord other : metadata.topics().values()) {
      other.getPartitionsList().forEach(cluster::add);
    }
  }

  List<Placement> place(int partitions, int replicas) {
    // Nodes that are down are used only if the others are too few.
    List<String> up = members.stream().filter(isUp).toList();
    List<String> candidates = up.size() >= replicas ? up : members;
    var placements = new ArrayList<Placement>();
    for (int i = 0; i < partitions; i++) {
      Placement placement = next(candidates, replicas);
      topic.add(placement);
      cluster.add(placement);
      placements.add(placement);
    }
    return placements;
  }

  private Placement next(List<String> candidates, int replicas) {
    String leader =
        Collections.min(
            candidates,
            comparing((String member) -> topic.leaders.count(member))
                .thenComparing(topic.replicas::count)
                .thenComparing(cluster.leaders::count));
    var followers = new ArrayList<String>();
    Multiset<String> racks = HashMultiset.create(List.of(metadata.rackOf(leader)));
    while (followers.size() < replicas - 1) {
      String follower =
          candidates.stream()
              .filter(member -> !member.equals(leader) && !followers.contains(member))
              .min(
                  comparing((String member) -> racks.count(metadata.rackOf(member)))
                      .thenComparing(topic.replicas::count)
                      .thenComparing(member -> -topic.leaders.count(member))
                      .thenComparing(cluster.replicas::count))
              .orElseThrow();
      followers.add(follower);
      racks.add(metadata.rackOf(follower));
    }
    // A dead node's partitions should go to all the others, not to one.
    followers.sort(comparing(member -> cluster.failoverPairs.count(List.of(leader, member))));
    return Placement.newBuilder().addReplicas(leader).addAllReplicas(followers).build();
  }
}
