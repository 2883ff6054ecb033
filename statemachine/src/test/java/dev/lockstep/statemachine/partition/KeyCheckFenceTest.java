package dev.lockstep.statemachine.partition;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.replica.Commands;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class KeyCheckFenceTest {
  @Test
  void anAppendThatWasAdmittedBeforeAKeyCheckIsRefusedAfterIt() throws IOException {
    try (var partition = new StoredPartition()) {
      var fence =
          Operation.newBuilder()
              .setConfigure(Policy.newBuilder().setRevision(2).setFenceRevision(2));
      partition.apply(
          Commands.encode(Command.newBuilder().addOperations(fence).build(), List.of()));

      var late = new StoredPartition.Sent(0, 0, 0, List.of(Record.getDefaultInstance()));
      Verdict verdict = partition.append(1, List.of(late)).get(0);

      assertThat(verdict.getRefusal().getOutcome()).isEqualTo(Outcome.OUTCOME_NOT_WRITTEN);
      assertThat(verdict.getRefusal().getRetriable()).isTrue();
    }
  }
}
