package dev.lockstep.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.admin.ClusterStatus.Move;
import dev.lockstep.client.admin.ClusterStatus.MoveCause;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ClusterMoveCommandsTest {
  private static final Optional<String> NO_LEADER = Optional.of("The partition has no leader.");

  @Test
  void aMoveWithoutALeaderKeepsNoOtherFromBeingCancelled() {
    List<Move> moves =
        List.of(
            move(0, MoveCause.REQUESTED, NO_LEADER, /* stopping= */ true),
            move(1, MoveCause.REQUESTED, NO_LEADER, /* stopping= */ false),
            move(2, MoveCause.REPAIR, Optional.empty(), /* stopping= */ false),
            move(3, MoveCause.BALANCE, Optional.empty(), /* stopping= */ false));

    assertThat(ClusterMoveCommands.CancelMoves.inOrder(moves))
        .extracting(TopicPartition::partition)
        .containsExactly(3, 1, 0);
  }

  private static Move move(
      int number, MoveCause cause, Optional<String> blocked, boolean stopping) {
    var partition = new TopicPartition("orders", number);
    return new Move(
        partition,
        List.of("n1"),
        List.of("n2"),
        0,
        0,
        cause,
        0,
        Optional.empty(),
        blocked,
        stopping);
  }
}
