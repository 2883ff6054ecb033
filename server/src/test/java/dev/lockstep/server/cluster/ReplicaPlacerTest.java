package dev.lockstep.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Multiset;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ReplicaPlacerTest {
  @Test
  void oneTopicIsSpreadEvenly() {
    for (int nodes = 1; nodes <= 9; nodes++) {
      for (int replicas = 1; replicas <= Math.min(nodes, Limits.MAX_REPLICAS); replicas++) {
        for (int partitions = 1; partitions <= 30; partitions++) {
          ClusterMetadata metadata = cluster(nodes, Map.of());
          assertEven(
              metadata,
              new ReplicaPlacer(metadata, List.of(), member -> true).place(partitions, replicas),
              1);
        }
      }
    }
  }

  @Test
  void manySmallTopicsAreSpreadEvenly() {
    for (int nodes = 3; nodes <= 7; nodes++) {
      var topics = new TreeMap<String, TopicRecord>();
      var all = new ArrayList<Placement>();
      for (int i = 0; i < 40; i++) {
        List<Placement> placed =
            new ReplicaPlacer(cluster(nodes, topics), List.of(), member -> true).place(1, 3);
        topics.put("topic-" + i, TopicRecord.newBuilder().addAllPartitions(placed).build());
        all.addAll(placed);
      }
      assertEven(cluster(nodes, topics), all, 2);
    }
  }

  @Test
  void aNodeThatIsDownIsUsedOnlyIfNeeded() {
    var placer = new ReplicaPlacer(cluster(3, Map.of()), List.of(), member -> !member.equals("n0"));

    assertThat(placer.place(6, 2)).noneMatch(placed -> placed.getReplicasList().contains("n0"));
    assertThat(placer.place(6, 3)).allMatch(placed -> placed.getReplicasList().contains("n0"));
  }

  @Test
  void racksComeBeforeEvenness() {
    var members = ImmutableSortedMap.<String, Member>naturalOrder();
    Map.of("n0", "east", "n1", "east", "n2", "east", "n3", "west")
        .forEach((id, rack) -> members.put(id, Member.newBuilder().setRack(rack).build()));
    var metadata =
        new ClusterMetadata(members.buildOrThrow(), ImmutableSet.of(), ImmutableSortedMap.of(), 0);

    assertThat(new ReplicaPlacer(metadata, List.of(), member -> true).place(8, 2))
        .allMatch(placed -> placed.getReplicasList().contains("n3"));
  }

  private static void assertEven(ClusterMetadata metadata, List<Placement> placements, int slack) {
    Multiset<String> leaders = HashMultiset.create();
    Multiset<String> replicas = HashMultiset.create();
    for (Placement placement : placements) {
      assertThat(placement.getReplicasList()).doesNotHaveDuplicates();
      leaders.add(placement.getReplicas(0));
      replicas.addAll(placement.getReplicasList());
    }
    for (Multiset<String> held : List.of(leaders, replicas)) {
      var counts = metadata.members().keySet().stream().mapToInt(held::count).summaryStatistics();
      assertThat(counts.getMax() - counts.getMin())
          .as("leaders %s, replicas %s", leaders, replicas)
          .isLessThanOrEqualTo(slack);
    }
  }

  private static ClusterMetadata cluster(int nodes, Map<String, TopicRecord> topics) {
    var members = new TreeMap<String, Member>();
    IntStream.range(0, nodes).forEach(i -> members.put("n" + i, Member.getDefaultInstance()));
    return new ClusterMetadata(
        ImmutableSortedMap.copyOf(members),
        ImmutableSet.of(),
        ImmutableSortedMap.copyOf(topics),
        0);
  }
}
