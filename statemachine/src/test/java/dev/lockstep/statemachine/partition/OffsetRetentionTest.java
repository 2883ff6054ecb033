package dev.lockstep.statemachine.partition;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.CommitOffsets;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Sweep;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.store.StorageException;
import dev.lockstep.wire.Coordination;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** How long a coordinator keeps a group's offsets. */
class OffsetRetentionTest {
  private static final long YEAR_MS = Duration.ofDays(365).toMillis();

  @AutoClose private final StoredPartition coordinator;

  OffsetRetentionTest() throws IOException {
    coordinator =
        new StoredPartition(
            (keyspace, entries) -> new PartitionLog(keyspace, entries, Coordinator::new));
  }

  @Test
  void offsetsStayHoweverLongAGroupIsIdleAndGoWithTheirTopic() {
    apply(CommandLevels.V3, 1, reset("billing"));
    apply(CommandLevels.V3, YEAR_MS, sweep("another-id"));
    assertThat(exists("billing")).isTrue();

    apply(CommandLevels.V3, YEAR_MS, sweep("orders-id"));
    assertThat(exists("billing")).isFalse();
  }

  @Test
  void anEntryOfAnEarlierLevelReplaysAsItFirstApplied() {
    apply(0, 1, reset("billing"));
    apply(0, 2, sweep("orders-id"));
    assertThat(exists("billing")).isTrue();

    apply(0, YEAR_MS, sweep("another-id"));
    assertThat(exists("billing")).isFalse();
  }

  @Test
  void aFullCoordinatorRefusesANewGroupAndEvictsNone() {
    for (int group = 0; group < Coordination.MAX_GROUPS_PER_COORDINATOR; group++) {
      apply(CommandLevels.V3, 1, reset("group-" + group));
    }
    apply(CommandLevels.V3, YEAR_MS, sweep("another-id"));

    Verdict verdict = apply(CommandLevels.V3, YEAR_MS, reset("one-more"));

    assertThat(verdict.getRefusal().getReason()).isEqualTo(Reason.REASON_TOO_LARGE);
    assertThat(verdict.getRefusal().getMessage()).contains("Delete");
    assertThat(exists("group-0")).isTrue();
  }

  @Test
  void anIdleGroupThatHasExpiredMakesRoomButOneInUseStays() {
    for (int group = 0; group < Coordination.MAX_GROUPS_PER_COORDINATOR; group++) {
      apply(CommandLevels.V3, 1, reset("group-" + group));
    }
    apply(CommandLevels.V3, YEAR_MS, reset("group-1"));

    apply(
        CommandLevels.V3,
        YEAR_MS,
        Coordinate.newBuilder()
            .setSweep(Sweep.newBuilder().addExpiredGroups("group-0").addExpiredGroups("group-1")));

    assertThat(exists("group-0")).isFalse();
    assertThat(exists("group-1")).isTrue();
    assertThat(apply(CommandLevels.V3, YEAR_MS, reset("one-more")).hasRefusal()).isFalse();
  }

  @Test
  void aDataPartitionStopsRatherThanKeepOffsets() throws IOException {
    try (var data = new StoredPartition()) {
      assertThatThrownBy(() -> data.apply(entry(CommandLevels.V3, 1, reset("billing"))))
          .isInstanceOf(StorageException.class)
          .hasMessageContaining("COORDINATE");
      assertThat(data.log().progress().getIndex()).isZero();
    }
  }

  private boolean exists(String group) {
    return Coordinator.of(coordinator.log()).group(group).isPresent();
  }

  private static Coordinate.Builder reset(String group) {
    var request = CommitOffsetsRequest.newBuilder().setGroup(group);
    request
        .addOffsetsBuilder()
        .getPositionBuilder()
        .setTopic("orders")
        .setTopicId("orders-id")
        .setOffset(7);
    return Coordinate.newBuilder().setCommitOffsets(CommitOffsets.newBuilder().setRequest(request));
  }

  private static Coordinate.Builder sweep(String deletedTopicId) {
    return Coordinate.newBuilder().setSweep(Sweep.newBuilder().addDeletedTopicIds(deletedTopicId));
  }

  private Verdict apply(int level, long timeMs, Coordinate.Builder operation) {
    return coordinator.apply(entry(level, timeMs, operation)).get(0);
  }

  private static ByteString entry(int level, long timeMs, Coordinate.Builder operation) {
    Command command =
        Command.newBuilder()
            .setLevel(level)
            .setTimeMs(timeMs)
            .addOperations(Operation.newBuilder().setCoordinate(operation))
            .build();
    return Commands.encode(command, List.of(ByteString.EMPTY));
  }
}
