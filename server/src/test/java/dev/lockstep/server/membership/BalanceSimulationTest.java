package dev.lockstep.server.membership;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The planner on random clusters whose partitions keep growing. Its moves end at once. */
class BalanceSimulationTest {
  private static final long SEED = Long.getLong("seed", 1);
  private static final int CLUSTERS = Integer.getInteger("clusters", 40);
  private static final int HOURS = 30;
  private static final long GIB = 1L << 30;

  private final Random random = new Random(SEED);
  private final Map<String, Member> members = new TreeMap<>();
  private final Map<Long, Long> sizes = new HashMap<>();
  private TopicRecord.Builder topic = TopicRecord.newBuilder();
  private long nowMs = 1_000_000_000_000L;

  @BeforeAll
  static void printSeed() {
    System.out.println("Seed " + SEED);
  }

  @Test
  void whileAllPartitionsGrowAlikeBalancingEndsAndNeverReturnsToAnEarlierPlacement() {
    for (int cluster = 0; cluster < CLUSTERS; cluster++) {
      randomCluster(/* racks= */ random.nextInt(4), /* pinnedPercent= */ 10);
      List<Placement> first = topic.build().getPartitionsList();
      sizes.replaceAll((group, size) -> size + GIB);
      var seen = new HashSet<List<Set<String>>>();
      int lastMoveAt = 0;
      for (int hour = 0; hour < HOURS; hour++) {
        if (!settle().isEmpty()) {
          lastMoveAt = hour;
          assertThat(seen.add(placements())).as("a new placement in cluster %s", cluster).isTrue();
        }
        sizes.replaceAll((group, size) -> size + size / 20);
        nowMs += Duration.ofHours(1).toMillis();
      }
      assertThat(lastMoveAt)
          .as("the hour of the last move in cluster %s", cluster)
          .isLessThan(HOURS / 3);
      for (int number = 0; number < first.size(); number++) {
        if (first.get(number).getPinned()) {
          assertThat(topic.getPartitions(number)).isEqualTo(first.get(number));
        }
      }
    }
  }

  @Test
  void whileEachGrowsAtItsOwnRateTheNodesStayEvenAndLittleIsCopied() {
    for (int cluster = 0; cluster < CLUSTERS; cluster++) {
      randomCluster(/* racks= */ 0, /* pinnedPercent= */ 0);
      var rates = new HashMap<Long, Long>();
      sizes.keySet().forEach(group -> rates.put(group, randomSize() / 4));
      var unused = settle();
      var moved = HashMultiset.<Long>create();
      for (int hour = 0; hour < HOURS; hour++) {
        sizes.replaceAll((group, size) -> size + rates.get(group));
        nowMs += Duration.ofHours(1).toMillis();
        moved.addAll(settle());
      }

      NodeLoads loads = loads();
      IntSummaryStatistics counts =
          members.keySet().stream().mapToInt(loads::replicasOn).summaryStatistics();
      LongSummaryStatistics bytes =
          members.keySet().stream().mapToLong(loads::bytesOn).summaryStatistics();
      assertThat(counts.getMax() - counts.getMin())
          .as("replicas in cluster %s", cluster)
          .isLessThanOrEqualTo(1);
      assertThat(bytes.getMax() - bytes.getMin())
          .as("bytes in cluster %s", cluster)
          .isLessThanOrEqualTo(
              Math.max(bytes.getMax() / 4, Collections.max(sizes.values()) * 3 / 2));
      assertThat(moved.stream().mapToLong(sizes::get).sum())
          .as("copied in cluster %s", cluster)
          .isLessThan(bytes.getSum());
    }
  }

  @Test
  void aNewNodeGetsItsShareOfBytesWithItsShareOfReplicas() {
    build(/* nodes= */ 3, /* racks= */ 0, /* partitions= */ 200, /* replicas= */ 3);
    members.put("new@1", Member.getDefaultInstance());

    assertThat(settle().size()).isEqualTo(150);

    NodeLoads loads = loads();
    LongSummaryStatistics bytes =
        members.keySet().stream().mapToLong(loads::bytesOn).summaryStatistics();
    assertThat(bytes.getMin()).isGreaterThan(bytes.getMax() * 4 / 5);
  }

  private void randomCluster(int racks, int pinnedPercent) {
    int nodes = random.nextInt(2, 8);
    build(nodes, racks, random.nextInt(1, 60), random.nextInt(1, Math.min(nodes, 3) + 1));
    topic
        .getPartitionsBuilderList()
        .forEach(placement -> placement.setPinned(random.nextInt(100) < pinnedPercent));
  }

  private void build(int nodes, int racks, int partitions, int replicas) {
    members.clear();
    sizes.clear();
    for (int node = 0; node < nodes; node++) {
      members.put(
          "n" + node + "@1",
          Member.newBuilder().setRack(racks == 0 ? "" : "r" + node % racks).build());
    }
    topic = TopicRecord.newBuilder().setName("t").setSerial(1).setReplication(replicas);
    TopicRecord empty = topic.build();
    for (int number = 0; number < partitions; number++) {
      var shuffled = new ArrayList<>(members.keySet());
      Collections.shuffle(shuffled, random);
      topic.addPartitionsBuilder().addAllReplicas(shuffled.subList(0, replicas));
      sizes.put(GroupIds.of(empty, number), randomSize());
    }
  }

  /** From 100 MiB to 100 GiB, and mostly small. */
  private long randomSize() {
    return (long) (0.1 * GIB * Math.pow(1000, random.nextDouble()));
  }

  /** Carries out moves until none is planned, and returns their groups. */
  private List<Long> settle() {
    var moved = new ArrayList<Long>();
    for (List<StartMove> moves = plan(); !moves.isEmpty(); moves = plan()) {
      double[] before = unevenness();
      for (StartMove move : moves) {
        int number = move.getPlacement().getPartition();
        Placement.Builder placement = topic.getPartitionsBuilder(number);
        placement.clearReplicas().addAllReplicas(move.getTargetList());
        placement.setEpoch(placement.getEpoch() + 1).setMovedAtMs(nowMs);
        moved.add(GroupIds.of(topic.build(), number));
      }
      assertThat(Arrays.compare(unevenness(), before)).as("the effect of %s", moves).isNegative();
    }
    return moved;
  }

  /** Shared racks, then the squares of the nodes' counts, then those of their bytes. */
  private double[] unevenness() {
    NodeLoads loads = loads();
    double[] measures = new double[3];
    for (Placement placement : topic.getPartitionsList()) {
      for (String member : placement.getReplicasList()) {
        measures[0] += loads.countInRackOf(member, placement.getReplicasList());
      }
    }
    for (String member : members.keySet()) {
      measures[1] += Math.pow(loads.replicasOn(member), 2);
      measures[2] += Math.pow((double) loads.bytesOn(member), 2);
    }
    return measures;
  }

  private List<Set<String>> placements() {
    return topic.getPartitionsList().stream()
        .map(placement -> Set.copyOf(placement.getReplicasList()))
        .toList();
  }

  private List<StartMove> plan() {
    return new MovePlanner(metadata(), usage(), id -> true, id -> true, partition -> true).plan();
  }

  private NodeLoads loads() {
    return new NodeLoads(metadata(), usage());
  }

  private Usage usage() {
    return new Usage(sizes, Map.of(), nowMs);
  }

  private ClusterMetadata metadata() {
    return new ClusterMetadata(
        ImmutableSortedMap.copyOf(members),
        ImmutableSet.of(),
        ImmutableSortedMap.of("t", topic.build()),
        1);
  }
}
