package dev.lockstep.server.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.MemberChange;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.consensus.Proposer.Decision;
import dev.lockstep.wire.ApiException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class MemberChangeQueueTest {
  private final List<Coordinate> proposed = new ArrayList<>();
  private final List<CompletableFuture<Decision>> decisions = new ArrayList<>();
  private final MemberChangeQueue queue =
      new MemberChangeQueue(
          operation -> {
            var decision = new CompletableFuture<Decision>();
            proposed.add(operation.build());
            decisions.add(decision);
            return decision;
          },
          Runnable::run);

  @Test
  void joinsThatArriveDuringAnotherShareAnOperationAndNameEqualTopicsOnce() {
    var joins =
        List.of(
            join("a", "orders"), join("b", "orders"), join("c", "orders"), join("d", "refunds"));
    assertThat(proposed).hasSize(1);

    accept(0);
    assertThat(proposed.get(1).getChangeMembers().getChangesList())
        .extracting(MemberChange::getSameTopics)
        .containsExactly(false, true, false);
    accept(1);

    assertThat(joins).allSatisfy(join -> assertThat(join).isCompleted());
    assertThat(proposed).hasSize(2);
  }

  @Test
  void aJoinThatIsRefusedDoesNotFailTheOthersInItsOperation() {
    var joins = List.of(join("a", "orders"), join("b", "orders"), join("c", "orders"));
    accept(0);

    refuse(1);
    refuse(2);
    accept(3);

    assertThat(proposed.get(3).getAttend().getHeartbeat().getTopicsList())
        .containsExactly("orders");
    assertThat(joins.get(1)).isCompletedExceptionally();
    assertThat(joins.get(2)).isCompleted();
  }

  private CompletableFuture<Decision> join(String member, String topic) {
    Coordinate.Builder join = Coordinate.newBuilder();
    join.getAttendBuilder()
        .getHeartbeatBuilder()
        .setGroup("billing")
        .setMemberId(member)
        .addTopics(topic);
    return queue.offer(join).orElseThrow();
  }

  private void accept(int operation) {
    decisions.get(operation).complete(new Decision(Verdict.getDefaultInstance(), operation));
  }

  private void refuse(int operation) {
    decisions
        .get(operation)
        .completeExceptionally(new ApiException(Reason.REASON_TOO_LARGE, "The group is full."));
  }
}
