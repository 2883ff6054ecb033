package dev.lockstep.server.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.state.GroupRow;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class HeartbeatCostTest {
  private final List<CompletableFuture<String>> begun = new ArrayList<>();
  private final SharedRounds<String> rounds =
      new SharedRounds<>(
          () -> {
            begun.add(new CompletableFuture<>());
            return begun.get(begun.size() - 1);
          });

  @Test
  void thoseWhoArriveDuringARoundShareTheNextAndNeverThatOne() {
    CompletableFuture<String> early = rounds.join();
    List<CompletableFuture<String>> late = List.of(rounds.join(), rounds.join());

    begun.get(0).complete("first");
    assertThat(early).isCompletedWithValue("first");
    assertThat(late).noneMatch(CompletableFuture::isDone);

    begun.get(1).complete("second");
    assertThat(late).allSatisfy(each -> assertThat(each).isCompletedWithValue("second"));
    assertThat(begun).hasSize(2);
  }

  @Test
  void aFailedRoundFailsOnlyThoseWhoWaitedForIt() {
    CompletableFuture<String> early = rounds.join();
    CompletableFuture<String> late = rounds.join();

    begun.get(0).completeExceptionally(new IllegalStateException("No quorum"));
    begun.get(1).complete("second");

    assertThat(early).isCompletedExceptionally();
    assertThat(late).isCompletedWithValue("second");
  }

  @Test
  void aLargeGroupSpacesItsHeartbeatsUnlessTheMemberHasNewsToExpect() {
    assertThat(HeartbeatInterval.millisFor(groupOf(3).build(), "m1")).isEqualTo(500);
    assertThat(HeartbeatInterval.millisFor(groupOf(100).build(), "m1")).isEqualTo(2000);
    assertThat(HeartbeatInterval.millisFor(groupOf(1000).build(), "m1")).isEqualTo(3000);
    assertThat(HeartbeatInterval.millisFor(groupOf(100).setUnbalancedAt(7).build(), "m1"))
        .isEqualTo(500);

    GroupRow.Builder handingOver = groupOf(100);
    handingOver.addTopicsBuilder().addSeatsBuilder().setOwner(1).setHeir(2);
    assertThat(HeartbeatInterval.millisFor(handingOver.build(), "m2")).isEqualTo(500);
    assertThat(HeartbeatInterval.millisFor(handingOver.build(), "m3")).isEqualTo(2000);
  }

  private static GroupRow.Builder groupOf(int members) {
    GroupRow.Builder group = GroupRow.newBuilder();
    for (int number = 1; number <= members; number++) {
      group.addMembersBuilder().setId("m" + number).setNumber(number);
    }
    return group;
  }
}
