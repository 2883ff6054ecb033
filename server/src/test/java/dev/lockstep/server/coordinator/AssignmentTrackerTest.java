package dev.lockstep.server.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.HeartbeatResponse;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** When a partition of a member of KIP-848 may go to another. */
class AssignmentTrackerTest {
  private static final Grant KEPT = Grant.newBuilder().setTopicId("id").build();
  private static final Grant MOVING = KEPT.toBuilder().setPartition(1).build();
  private static final HeartbeatResponse REVOKING =
      HeartbeatResponse.newBuilder().addAssigned(KEPT).addRevoked(MOVING).build();

  private final AssignmentTracker tracker = new AssignmentTracker();

  @Test
  void aPartitionMovesOnlyOnceItsOwnerHasTakenItAndThenGivenItUp() {
    tracker.reset();
    assertThat(tracker.next(List.of(KEPT, MOVING))).contains(Set.of(KEPT, MOVING));

    assertThat(tracker.releasable(REVOKING, Optional.empty())).isEmpty();
    assertThat(tracker.next(List.of(KEPT))).contains(Set.of(KEPT, MOVING));
    assertThat(tracker.releasable(REVOKING, Optional.of(Set.of(KEPT, MOVING)))).isEmpty();
    assertThat(tracker.next(List.of(KEPT))).contains(Set.of(KEPT));
    assertThat(tracker.releasable(REVOKING, Optional.empty())).isEmpty();

    assertThat(tracker.releasable(REVOKING, Optional.of(Set.of(KEPT)))).containsExactly(MOVING);
    assertThat(tracker.next(List.of(KEPT))).isEmpty();
  }

  @Test
  void aNewLeaderTellsAMemberItsAssignmentBeforeItMovesAnything() {
    assertThat(tracker.mustAskForAll(/* isComplete= */ false)).isTrue();

    assertThat(tracker.releasable(REVOKING, Optional.of(Set.of(KEPT)))).isEmpty();
    assertThat(tracker.next(List.of(KEPT))).contains(Set.of(KEPT));
    assertThat(tracker.releasable(REVOKING, Optional.empty())).containsExactly(MOVING);
  }

  @Test
  void aMemberThatClaimsWhatIsNotItsOwnIsToldAgain() {
    HeartbeatResponse grants = HeartbeatResponse.newBuilder().addAssigned(KEPT).build();

    assertThat(tracker.releasable(grants, Optional.of(Set.of(KEPT, MOVING)))).isEmpty();

    assertThat(tracker.next(List.of(KEPT))).contains(Set.of(KEPT));
  }
}
