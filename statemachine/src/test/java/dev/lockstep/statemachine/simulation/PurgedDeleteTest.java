package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Requests.append;
import static dev.lockstep.statemachine.simulation.Requests.appendIf;
import static dev.lockstep.statemachine.simulation.Requests.compacted;
import static dev.lockstep.statemachine.simulation.Requests.delete;
import static dev.lockstep.statemachine.simulation.Requests.put;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Condition;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * A newcomer has replayed a record, but not its tombstone, and the others have purged both. Random
 * runs seldom get here.
 */
class PurgedDeleteTest extends ThreeReplicaFixture {
  private SimulatedReplica newcomer;

  @BeforeEach
  void purgeBehindANewcomer() {
    group.setPolicy(compacted());
    // A whole range that no round changes, so that a transfer merges and could keep the index.
    group.commit(IntStream.range(0, 1024).mapToObj(i -> append(put("quiet-" + i, "1"))).toList());
    group.commit(append(put("k", "1")));
    long beforeDelete = group.lastIndex();
    group.commit(append(delete("k")));
    group.runRound();
    group.runRound();

    group.changeMembers(group.checker.gate.membership().toBuilder().addVoters("d").build());
    newcomer = group.node("d");
    group.applyUpTo(newcomer, beforeDelete);
  }

  @Test
  void theKeyDoesNotLiveOnInItsIndexAfterATransfer() {
    newcomer.takeStateOf(group.reference, /* repair= */ false);

    Request create = appendIf(Condition.newBuilder().setKeyAbsent(true), put("k", "2"));
    assertThat(group.commit(create).hasAppended()).isTrue();
    group.catchUp(newcomer);
  }

  @Test
  void itDoesNotServeAReaderThatBeganAfterThePurge() {
    var reader = new TableReader(group.checker.history);
    assertThat(reader.readFrom(group.reference, 1)).isEqualTo(TableReader.Result.READ);

    assertThat(reader.readFrom(newcomer, 1 << 20)).isEqualTo(TableReader.Result.REPLICA_BEHIND);
  }

  @Test
  void aReaderThatBeganOnItMustResync() {
    var reader = new TableReader(group.checker.history);
    assertThat(reader.readFrom(newcomer, 1 << 20)).isEqualTo(TableReader.Result.VERIFIED);

    assertThat(reader.readFrom(group.reference, 1)).isEqualTo(TableReader.Result.MUST_RESYNC);
  }
}
