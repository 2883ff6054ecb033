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
import dev.lockstep.statemachine.replica.CommandLevels;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Nodes are letters, and a placement is a word. */
class MovePlannerTest {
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
  void aReassignmentThatWouldBeUndoneIsFoundWhileManyOthersAreUnderWay() {
    nodes("ab");
    TopicRecord.Builder topic = topic(1);
    topic.addPartitionsBuilder().addAllReplicas(ids("a"));
    topic.addPartitionsBuilder().addAllReplicas(ids("b")).setEpoch(9);
    for (int i = 0; i < MovePlanner.MAX_MOVES; i++) {
      topic.addPartitionsBuilder().addAllReplicas(ids("a")).addAllTarget(ids("b")).setEpoch(9);
      topic.addPartitionsBuilder().addAllReplicas(ids("b")).addAllTarget(ids("a")).setEpoch(9);
    }
    var check = new ReassignmentCheck(metadata(topic.build()), id -> true, id -> true);

    StartMove move = check.moveOf(new Partition(topic.build(), 0), List.of("b")).orElseThrow();

    assertThat(check.wouldBeUndone(List.of(move))).isTrue();
  }

  @Test
  void aNodeWithAFullDiskKeepsItsReplicaButIsGivenNone() {
    nodes("abc");
    TopicRecord.Builder topic = topic(2);
    topic.addPartitionsBuilder().addAllReplicas(ids("ab"));
    var partition = new Partition(topic.build(), 0);
    var check = new ReassignmentCheck(metadata(topic.build()), id -> true, id -> false);

    assertThat(check.moveOf(partition, List.of("b", "a"))).isPresent();
    assertThatThrownBy(() -> check.moveOf(partition, List.of("a", "c")))
        .hasMessageContaining("disk of node c");
  }

  @Test
  void aPartitionThatStillHasASurplusIsNotReassigned() {
    nodes("abcd");
    TopicRecord.Builder topic = topic(1);
    topic.addPartitionsBuilder().addAllReplicas(ids("abc"));
    var check = new ReassignmentCheck(metadata(topic.build()), id -> true, id -> true);

    assertThatThrownBy(() -> check.moveOf(new Partition(topic.build(), 0), List.of("d")))
        .hasMessageContaining("more replicas");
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
        metadata(topic), id -> !down.contains(id), id -> !full.contains(id), partition -> true);
  }
}
