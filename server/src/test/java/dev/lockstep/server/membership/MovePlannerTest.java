package dev.lockstep.server.membership;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.internal.state.Member;
import dev.lockstep.internal.state.Placement;
import dev.lockstep.internal.state.Standing;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Nodes are letters, and a placement is a word. */
class MovePlannerTest {
  private final Map<String, Member> members = new TreeMap<>();
  private final Set<String> down = new HashSet<>();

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
  void nothingIsEvenedOutWhileANodeIsDown() {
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
    var topic =
        TopicRecord.newBuilder().setName("t").setSerial(1).setReplication(placements[0].length());
    for (String word : placements) {
      Placement.Builder placement = topic.addPartitionsBuilder();
      word.chars().forEach(name -> placement.addReplicas(Character.toString(name) + "@1"));
    }
    var metadata =
        new ClusterMetadata(
            ImmutableSortedMap.copyOf(members),
            ImmutableSet.of(),
            ImmutableSortedMap.of("t", topic.build()),
            1);
    return new MovePlanner(metadata, id -> !down.contains(id), id -> true, partition -> true)
        .plan().stream()
            .map(move -> String.join("", move.getTargetList()).replace("@1", ""))
            .toList();
  }
}
