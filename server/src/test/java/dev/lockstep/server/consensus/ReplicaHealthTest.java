package dev.lockstep.server.consensus;

import static dev.lockstep.internal.state.Damage.Kind.BYTES;
import static dev.lockstep.internal.state.Damage.Kind.DISPUTED;
import static dev.lockstep.internal.state.Damage.Kind.OUTVOTED;
import static dev.lockstep.internal.state.Damage.Kind.ROWS_LOST;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Repair;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.statemachine.store.StateStore;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReplicaHealthTest {
  private static final long GROUP = 7;

  private StateStore store;
  private ReplicaHealth health;

  @BeforeEach
  void open(@TempDir Path directory) {
    store = StateStore.open(directory, "incarnation", 16 << 20, failure -> {});
    store.keyspace(GROUP);
    health = reopened();
  }

  @AfterEach
  void close() {
    store.close();
  }

  @Test
  void aReplicaOutvotedWhileItReadsItselfBackStaysOutOfService() {
    report(BYTES);
    report(OUTVOTED);

    assertThat(health.noteRepaired(GROUP, BYTES)).isFalse();

    assertThat(health.troubledGroups()).containsExactly(GROUP);
    assertThat(reopened().troubledGroups()).containsExactly(GROUP);
    assertThat(health.lastRepair(GROUP)).isEmpty();
  }

  @Test
  void theLastRepairIsRememberedUntilTheReplicaIsDeleted() {
    report(OUTVOTED);

    assertThat(health.noteRepaired(GROUP, ROWS_LOST)).isTrue();

    assertThat(reopened().troubledGroups()).isEmpty();
    assertThat(health.lastRepair(GROUP))
        .contains(Repair.newBuilder().setDamage("OUTVOTED").setMendedAtMs(42).build());
    health.forget(GROUP);
    assertThat(health.lastRepair(GROUP)).isEmpty();
  }

  @Test
  void theWinnerOfADisputeIsNotSaidToHaveBeenDamaged() {
    report(DISPUTED);

    assertThat(health.noteRepaired(GROUP, ROWS_LOST)).isTrue();

    assertThat(health.lastRepair(GROUP)).isEmpty();
  }

  private void report(Damage.Kind kind) {
    health.report(GROUP, Damage.newBuilder().setKind(kind).setDetail(kind.name()).build());
  }

  private ReplicaHealth reopened() {
    return new ReplicaHealth(store, () -> Instant.ofEpochMilli(42));
  }
}
