package dev.lockstep.server.membership;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.internal.peer.ForceCall;
import dev.lockstep.internal.peer.Holdings;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RescuePlanTest {
  @Test
  void theOrderThatRestartsTheMetadataAlsoRemovesTheLost() {
    Holdings.Builder holdings = Holdings.newBuilder();
    holdings
        .addHoldingsBuilder()
        .setGroup(GroupIds.METADATA)
        .setMembership(Membership.newBuilder().addAllVoters(List.of("a@1", "b@1", "c@1")));
    var metadata =
        new ClusterMetadata(ImmutableSortedMap.of(), ImmutableSet.of(), ImmutableSortedMap.of(), 0);

    ForceCall order =
        new RescuePlan(metadata, Map.of("c@1", holdings.build())).ofMetadata().orElseThrow().call();

    assertThat(order.getVotersList()).containsExactly("c@1");
    assertThat(order.getLostList()).containsExactly("a@1", "b@1");
  }
}
