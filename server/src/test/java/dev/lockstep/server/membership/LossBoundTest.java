package dev.lockstep.server.membership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.peer.Holdings.Holding;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.server.storage.journal.LogPosition;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LossBoundTest {
  @Test
  void theVotersAreThoseOfTheLongestLog() {
    var bound = new LossBound(Map.of("a", log(3, "a", "b", "c"), "b", log(9, "a", "b", "d")));

    assertThat(bound.silentVoters()).containsExactly("d");
  }

  @Test
  void anEntryThatOnlyANewcomerHasSetsNoFloor() {
    var bound = new LossBound(Map.of("a", log(5, "a"), "newcomer", log(6, "a")));

    assertThat(bound.silentVoters()).isEmpty();
    assertThat(bound.floor()).isEqualTo(new LogPosition(1, 5));
  }

  private static Holding log(long lastIndex, String... voters) {
    return Holding.newBuilder()
        .setLastTerm(1)
        .setLastIndex(lastIndex)
        .setMembership(Membership.newBuilder().addAllVoters(List.of(voters)))
        .build();
  }
}
