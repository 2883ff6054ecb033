package dev.lockstep.server.membership;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.StartMove;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.replica.CommandLevels;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Nodes are letters, and a placement is a word. */
class MovePlannerTest {
  private static final long GIB = 1L << 30;
  private static final long NOW_MS = 1_000_000_000_000L;

  private final Map<Long, Long> sizes = new HashMap<>();
  private final Map<String, Usage.Space> disks = new HashMap<>();
  private final Map<String, Member> members = new TreeMap<>();
  private final Set<String> down = new HashSet<>();
  private final Set<String> full = new HashSet<>();

  @Test
  void anEvenClusterMovesNothing() {
    nodes("abcd");
    assertThat(plan("abc", "bcd", "cda", "dab")).isEmpty();
  }

  @Test
  void aNewNodeGetsItsShareOfReplicasAndOfLeaders() {
    nodes("abcd");
    List<String> targets = plan("abc", "bca", "cab", "abc", "bca", "cab", "abc", "bca");
    assertThat(targets).hasSize(6).allMatch(target -> target.contains("d"));
    assertThat(targets).filteredOn(target -> target.startsWith("d")).hasSize(2);
  }

  @Test
  void onlySoManyMoveAtOnce() {
    nodes("abcd");
    assertThat(plan(Collections.nCopies(100, "abc").toArray(String[]::new)))
        .hasSize(MovePlanner.MAX_MOVES);
  }

  @Test
  void aNodeGetsNoMoreReplicasThanTheEarliestReleaseAllows() {
    nodes("abc");
    members.replaceAll((id, member) -> member.toBuilder().setLevel(CommandLevels.V3).build());
    away("c", Standing.ABSENT);
    String[] placements = Collections.nCopies(4097, "ab").toArray(String[]::new);
    placements[0] = "ac";
    assertThat(plan(placements)).containsExactly("ab");

    members.put("b@1", Member.newBuilder().setLevel(CommandLevels.V3 - 1).build());
    assertThat(plan(placements)).isEmpty();
  }

  @Test
  void nothingIsBalancedWhileANodeIsDown() {
    nodes("abcd");
    down.add("c@1");
    assertThat(plan("ab", "ab", "ab", "ab")).isEmpty();
  }

  @Test
  void evictionLeavesAtLeastTwoVotersAndAbsenceAloneDropsNone() {
    nodes("abc");
    away("c", Standing.ABSENT);
    assertThat(plan("abc")).isEmpty();
    away("c", Standing.EVICTED);
    assertThat(plan("abc")).containsExactly("ab");
    away("b", Standing.EVICTED);
    assertThat(plan("ab")).isEmpty();
  }

  @Test
  void aReplacementComesFromAnotherRackThanTheReplicasThatStay() {
    Map.of("a", "east", "b", "west", "c", "east", "d", "west").forEach(this::node);
    away("b", Standing.ABSENT);
    assertThat(plan("ab")).containsExactly("ad");
  }

  @Test
  void replicasInOneRackAreSpreadAndNeverGatheredAgainForBalance() {
    Map.of("a", "east", "b", "east", "c", "west").forEach(this::node);
    assertThat(plan("ab")).singleElement().asString().contains("c");
    assertThat(plan("ac", "bc", "ca", "cb")).isEmpty();
  }

  @Test
  void aFullNodeGetsNothingAndKeepsNoOtherFromItsShare() {
    nodes("abcde");
    full.addAll(List.of("a@1", "e@1"));

    assertThat(plan("abc", "bca", "cab", "abc"))
        .hasSize(3)
        .allMatch(target -> target.contains("d") && !target.contains("e"));
  }

  @Test
  void aReplicaIsAddedInAnotherRackAndRemovedFromASharedOne() {
    Map.of("a", "east", "b", "west", "c", "east", "d", "north").forEach(this::node);

    assertThat(plan(3, "ab")).containsExactly("abd");
    assertThat(plan(2, "acb")).containsExactly("ab");
    down.add("b@1");
    assertThat(plan(2, "acb")).containsExactly("ac");
  }

  @Test
  void aMoveThatOnlyRemovesOrAddsIsAbandonedOnceItsReasonIsGone() {
    nodes("abc");
    assertThat(isOutdated(2, "abc", "ab")).as("a surplus replica").isFalse();
    assertThat(isOutdated(3, "abc", "ab")).as("raised again").isTrue();
    assertThat(isOutdated(3, "ab", "abc")).as("a missing replica").isFalse();
    assertThat(isOutdated(2, "ab", "abc")).as("lowered again").isTrue();
    down.add("b@1");
    assertThat(isOutdated(2, "abc", "ab")).as("one that should stay is down").isTrue();
    away("b", Standing.EVICTED);
    assertThat(isOutdated(3, "abc", "ac")).as("an eviction").isFalse();
  }

  @Test
  void loweringTheReplicationFactorDropsNothingThatIsCopiedBack() {
    long seed = Long.getLong("seed", 1);
    System.out.println("Seed " + seed);
    var random = new Random(seed);
    for (int round = 0; round < 200; round++) {
      members.clear();
      nodes("abcde".substring(0, random.nextInt(3, 6)));
      int from = random.nextInt(2, members.size() + 1);
      TopicRecord.Builder topic = topic(from);
      for (int left = random.nextInt(1, 25); left > 0; left--) {
        var shuffled = new ArrayList<>(members.keySet());
        Collections.shuffle(shuffled, random);
        topic.addPartitionsBuilder().addAllReplicas(shuffled.subList(0, from));
      }
      settle(topic);
      TopicRecord before = topic.build();

      List<StartMove> moves = settle(topic.setReplication(random.nextInt(1, from)));

      var dropped = new HashSet<String>();
      for (StartMove move : moves) {
        int number = move.getPlacement().getPartition();
        for (String member : before.getPartitions(number).getReplicasList()) {
          String replica = member + "/" + number;
          if (move.getTargetList().contains(member)) {
            assertThat(dropped).as("seed %s, round %s", seed, round).doesNotContain(replica);
          } else {
            dropped.add(replica);
          }
        }
      }
      assertThat(topic.getPartitionsList())
          .allMatch(placement -> placement.getReplicasCount() == topic.getReplication());
    }
  }

  @Test
  void anOperatorsManyMovesHoldUpNoRepair() {
    nodes("abcd");
    away("d", Standing.ABSENT);
    TopicRecord.Builder topic = topic(2);
    topic.addPartitionsBuilder().addAllReplicas(ids("ad"));
    for (int i = 0; i < 2 * MovePlanner.MAX_MOVES; i++) {
      topic.addPartitionsBuilder().addAllReplicas(ids("ab")).addAllTarget(ids("ac"));
    }

    assertThat(planner(topic.build()).plan())
        .flatMap(StartMove::getTargetList)
        .isEqualTo(ids("ab"));
  }

  @Test
  void anOperatorsMovesHoldUpNoRepairWhenTheyLoseAReplicaThemselves() {
    nodes("abcde");
    away("d", Standing.ABSENT);
    TopicRecord.Builder topic = topic(3);
    topic.addPartitionsBuilder().addAllReplicas(ids("abd"));
    for (int i = 0; i < MovePlanner.MAX_MOVES; i++) {
      topic
          .addPartitionsBuilder()
          .addAllReplicas(ids("abd"))
          .addAllTarget(ids("acd"))
          .setRequested(true);
    }

    assertThat(targets(topic)).containsExactly("abe");
  }

  @Test
  void aPinnedPartitionIsNotBalancedButStillLeavesANodeThatGoes() {
    Map.of("a", "east", "b", "east", "c", "west").forEach(this::node);
    TopicRecord.Builder topic = topic(2);
    for (int i = 0; i < 3; i++) {
      topic.addPartitionsBuilder().addAllReplicas(ids("ab")).setPinned(true);
    }
    assertThat(targets(topic)).isEmpty();

    for (Standing leaving : List.of(Standing.DRAINING, Standing.ABSENT, Standing.EVICTED)) {
      away("b", leaving);
      assertThat(targets(topic)).as("%s", leaving).containsExactly("ac", "ac", "ac");
    }
    away("b", Standing.REPLACED);
    members.put("b@2", Member.getDefaultInstance());
    assertThat(targets(topic)).containsExactly("ab@2", "ab@2", "ab@2");
  }

  @Test
  void aLargeReplicaIsExchangedForASmallOneUnlessTheDifferenceIsSmall() {
    nodes("ab");
    assertThat(targets(sized("a", 10, "a", 10, "b", 1, "b", 1))).containsExactly("b", "a");
    assertThat(targets(sized("a", 55, "a", 55, "b", 40, "b", 50))).as("under a fifth").isEmpty();
    assertThat(targets(sized("a", 0.5, "a", 0.4, "b", 0, "b", 0))).as("under 1 GiB").isEmpty();
    assertThat(targets(sized("a", 100, "a", 0, "b", 1, "b", 1)))
        .as("one that outweighs all")
        .isEmpty();
  }

  @Test
  void balancingLeavesADiskItsHeadroomAndARepairGoesWhereItFits() {
    nodes("abc");
    disks.put("a@1", new Usage.Space(50 * GIB, 100 * GIB));
    disks.put("b@1", new Usage.Space(25 * GIB, 100 * GIB));
    assertThat(targets(sized("a", 10, "a", 10, "a", 10))).containsExactly("c");

    away("a", Standing.DRAINING);
    assertThat(targets(sized("a", 30, "c", 1))).startsWith("c");
  }

  @Test
  void anExchangeDoesNotFillTheDiskThatItIsToRelieve() {
    nodes("ab");
    TopicRecord.Builder topic = sized("a", 10, "a", 10, "b", 4, "b", 4);

    disks.put("a@1", new Usage.Space(4 * GIB, 25 * GIB));
    assertThat(targets(topic)).isEmpty();
    disks.put("a@1", new Usage.Space(8 * GIB, 29 * GIB));
    assertThat(targets(topic)).containsExactly("b", "a");
  }

  @Test
  void aNodeThatIsFullGivesAReplicaAndTakesNoneBack() {
    nodes("ab");
    full.add("a@1");

    assertThat(targets(sized("a", 10, "a", 10, "b", 1, "b", 1))).containsExactly("b");
  }

  @Test
  void aPartitionThatHasJustMovedIsNotMovedAgainForItsSize() {
    nodes("ab");
    TopicRecord.Builder topic = sized("a", 10, "a", 10, "b", 1, "b", 1);
    topic.getPartitionsBuilderList().forEach(placement -> placement.setMovedAtMs(NOW_MS - 1000));

    assertThat(targets(topic)).isEmpty();
  }

  @Test
  void aNodeWithAFullDiskKeepsItsReplicaButIsGivenNone() {
    nodes("abc");
    full.addAll(members.keySet());

    assertThat(request(sized("ab", 0), "ba")).isPresent();
    assertThatThrownBy(() -> request(sized("ab", 0), "ac")).hasMessageContaining("disk of node c");
  }

  @Test
  void aRequestedMoveIsRefusedWithItsCause() {
    Map.of("a", "east", "b", "west", "c", "east", "d", "west").forEach(this::node);
    disks.put("d@1", new Usage.Space(3 * GIB, 100 * GIB));
    assertThatThrownBy(() -> request(sized("ab", 1), "ac"))
        .hasMessageContainingAll("share a rack", "east");
    assertThatThrownBy(() -> request(sized("ab", 4), "ad"))
        .hasMessageContainingAll("4096 MiB", "3072 MiB");
    assertThatThrownBy(() -> request(sized("ab", 1), "ax")).hasMessageContaining("no node");
    assertThatThrownBy(() -> request(sized("ab", 1), "aa")).hasMessageContaining("once");
    assertThatThrownBy(() -> request(sized("abc", 1).setReplication(1), "d"))
        .hasMessageContaining("more replicas");

    TopicRecord.Builder topic = sized("ab", 2, "ab", 2);
    topic.getPartitionsBuilder(1).addAllTarget(ids("ad"));
    assertThatThrownBy(() -> request(topic, "ad"))
        .as("room that another move takes")
        .hasMessageContaining("1024 MiB");

    down.add("d@1");
    assertThatThrownBy(() -> request(sized("ab", 1), "ad")).hasMessageContaining("d is down");
    assertThatThrownBy(() -> request(sized("ad", 1), "ab")).hasMessageContaining("Bring back d");
  }

  @Test
  void aRequestedMoveGivesWayToARepairUnlessItReplacesTheLostReplicaItself() {
    nodes("abcd");
    down.add("b@1");
    assertThat(blocksRepair("abc", "abd")).as("while b may yet return").isFalse();

    for (Standing lost : List.of(Standing.ABSENT, Standing.EVICTED, Standing.REPLACED)) {
      away("b", lost);
      assertThat(blocksRepair("abc", "abd")).as("keeping b, %s", lost).isTrue();
      assertThat(blocksRepair("abc", "adc")).as("replacing b, %s", lost).isFalse();
    }
  }

  private boolean blocksRepair(String from, String to) {
    TopicRecord.Builder topic = topic(from.length());
    topic.addPartitionsBuilder().addAllReplicas(ids(from)).addAllTarget(ids(to)).setRequested(true);
    return planner(topic.build()).blocksRepair(new Partition(topic.build(), 0));
  }

  /** Of partition 0. */
  private Optional<?> request(TopicRecord.Builder topic, String nodes) {
    var check =
        new ReassignmentCheck(
            metadata(topic.build()), usage(), id -> !down.contains(id), id -> !full.contains(id));
    return check.commandFor(
        new Partition(topic.build(), 0),
        nodes.chars().mapToObj(Character::toString).toList(),
        /* ignoreRacks= */ false);
  }

  /** Each placement is followed by its size in GiB. */
  private TopicRecord.Builder sized(Object... placementsAndSizes) {
    TopicRecord.Builder topic = topic(placementsAndSizes[0].toString().length());
    for (int i = 0; i < placementsAndSizes.length; i += 2) {
      topic.addPartitionsBuilder().addAllReplicas(ids((String) placementsAndSizes[i]));
      sizes.put(
          GroupIds.of(topic.build(), i / 2),
          (long) (((Number) placementsAndSizes[i + 1]).doubleValue() * GIB));
    }
    return topic;
  }

  private Usage usage() {
    return new Usage(sizes, disks, NOW_MS);
  }

  /** Carries out moves until none is planned, and returns them. */
  private List<StartMove> settle(TopicRecord.Builder topic) {
    var all = new ArrayList<StartMove>();
    List<StartMove> moves;
    do {
      moves = planner(topic.build()).plan();
      all.addAll(moves);
      for (StartMove move : moves) {
        topic
            .getPartitionsBuilder(move.getPlacement().getPartition())
            .clearReplicas()
            .addAllReplicas(move.getTargetList())
            .setEpoch(move.getPlacement().getEpoch() + 1);
      }
    } while (!moves.isEmpty());
    return all;
  }

  private void nodes(String names) {
    names.chars().forEach(name -> node(Character.toString(name), ""));
  }

  private void node(String name, String rack) {
    members.put(name + "@1", Member.newBuilder().setRack(rack).build());
  }

  private void away(String name, Standing standing) {
    members.compute(name + "@1", (id, member) -> member.toBuilder().setStanding(standing).build());
    down.add(name + "@1");
  }

  private List<String> plan(String... placements) {
    return plan(placements[0].length(), placements);
  }

  private List<String> plan(int replication, String... placements) {
    TopicRecord.Builder topic = topic(replication);
    for (String word : placements) {
      topic.addPartitionsBuilder().addAllReplicas(ids(word));
    }
    return targets(topic);
  }

  private List<String> targets(TopicRecord.Builder topic) {
    return planner(topic.build()).plan().stream()
        .map(move -> String.join("", move.getTargetList()).replace("@1", ""))
        .toList();
  }

  private boolean isOutdated(int replication, String from, String to) {
    TopicRecord.Builder topic = topic(replication);
    topic.addPartitionsBuilder().addAllReplicas(ids(from)).addAllTarget(ids(to));
    return planner(topic.build()).isOutdated(new Partition(topic.build(), 0));
  }

  private static TopicRecord.Builder topic(int replication) {
    return TopicRecord.newBuilder().setName("t").setSerial(1).setReplication(replication);
  }

  private static List<String> ids(String word) {
    return word.chars().mapToObj(name -> Character.toString(name) + "@1").toList();
  }

  private ClusterMetadata metadata(TopicRecord topic) {
    return new ClusterMetadata(
        ImmutableSortedMap.copyOf(members),
        ImmutableSet.of(),
        ImmutableSortedMap.of("t", topic),
        1);
  }

  private MovePlanner planner(TopicRecord topic) {
    return new MovePlanner(
        metadata(topic),
        usage(),
        id -> !down.contains(id),
        id -> !full.contains(id),
        partition -> true);
  }
}
