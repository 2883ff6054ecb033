package dev.lockstep.server.membership;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Maps;
import dev.lockstep.internal.peer.ForceCall;
import dev.lockstep.internal.peer.Holdings;
import dev.lockstep.internal.peer.Holdings.Holding;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class UncleanRecoveryPlanTest {
  private static final Membership THREE =
      Membership.newBuilder().addAllVoters(List.of("a@1", "b@1", "c@1")).build();
  private static final Membership FROM_A_TO_D =
      Membership.newBuilder()
          .addAllOldVoters(THREE.getVotersList())
          .addAllVoters(List.of("b@1", "c@1", "d@1"))
          .build();

  @Test
  void theConfigurationThatRestartsTheMetadataAlsoRemovesTheLost() {
    ForceCall order = plan(THREE, Map.of("c@1", 5)).ofMetadata().orElseThrow().call();

    assertThat(order.getVotersList()).containsExactly("c@1");
    assertThat(order.getLostList()).containsExactly("a@1", "b@1");
  }

  @Test
  void aMajorityThatNeedsTheVoteOfALeaverWithTheLongestLogIsLost() {
    UncleanRecoveryPlan plan = plan(FROM_A_TO_D, Map.of("a@1", 6, "c@1", 5, "d@1", 5));

    assertThat(plan.lost()).containsExactly("b@1");
    assertThat(plan.ofMetadata().orElseThrow().survivor()).isEqualTo("a@1");
  }

  @Test
  void aChangeOfVotersThatCanElectALeaderIsLeftAlone() {
    assertThat(plan(FROM_A_TO_D, Map.of("a@1", 6, "c@1", 5, "d@1", 6)).ofMetadata()).isEmpty();
    assertThat(plan(FROM_A_TO_D, Map.of("a@1", 6, "b@1", 5, "c@1", 5)).ofMetadata()).isEmpty();
  }

  @Test
  void aReplicaThatAbstainsAndOneThatIsClosedMakeNoMajority() {
    var copy = Holding.newBuilder().setGroup(GroupIds.METADATA).setMembership(THREE);
    var plan =
        new UncleanRecoveryPlan(
            new ClusterMetadata(
                ImmutableSortedMap.of(), ImmutableSet.of(), ImmutableSortedMap.of(), 0),
            Map.of(
                "a@1", Holdings.newBuilder().addHoldings(copy.clone().setAbstains(true)).build(),
                "b@1", Holdings.newBuilder().addHoldings(copy).build(),
                "c@1", Holdings.newBuilder().addClosed(copy).build()));

    assertThat(plan.ofMetadata()).isPresent();
    assertThat(plan.lost()).isEmpty();
  }

  /** For the metadata group, from the last index of each member that is up. */
  private static UncleanRecoveryPlan plan(Membership membership, Map<String, Integer> lastIndexes) {
    var copy = Holding.newBuilder().setGroup(GroupIds.METADATA).setMembership(membership);
    return new UncleanRecoveryPlan(
        new ClusterMetadata(ImmutableSortedMap.of(), ImmutableSet.of(), ImmutableSortedMap.of(), 0),
        Maps.transformValues(
            lastIndexes,
            index -> Holdings.newBuilder().addHoldings(copy.setLastIndex(index)).build()));
  }
}
