package dev.lockstep.statemachine.partition;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.ChangeHold;
import dev.lockstep.internal.state.ChangeHold.Action;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Expire;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.replica.Commands;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What a cut's lease keeps, whatever a leader proposes. */
class CutLeasesTest {
  private static final int LEASE_MS = 1000;

  private final StoredPartition partition = new StoredPartition();

  CutLeasesTest() throws IOException {}

  @AfterEach
  void close() throws IOException {
    partition.close();
  }

  @Test
  void nothingExpiresWhileTheLeaseIsRenewedOnWhicheverReplica() {
    retainFor(0);
    append(0);
    lease(0, "cut", Action.TAKE);
    partition.crash();
    assertThat(startAfterExpiry(LEASE_MS)).isZero();

    lease(LEASE_MS, "cut", Action.RENEW);
    partition.moveBySnapshot();
    assertThat(startAfterExpiry(2 * LEASE_MS)).isZero();
    assertThat(startAfterExpiry(2 * LEASE_MS + 1)).isEqualTo(1);
  }

  @Test
  void overlappingCutsKeepOnlyWhatWasNotDueWhenEachWasTaken() {
    retainFor(10);
    append(0);
    lease(0, "first", Action.TAKE);
    append(100);
    lease(100, "second", Action.TAKE);
    assertThat(startAfterExpiry(200)).isZero();

    lease(200, "first", Action.RELEASE);

    assertThat(startAfterExpiry(200)).isEqualTo(1);
  }

  @Test
  void noRenewalKeepsALeaseBeyondItsMaximumAge() {
    retainFor(0);
    append(0);
    lease(0, "cut", Action.TAKE);
    long lastMs = CutLeases.MAX_AGE.toMillis();
    lease(lastMs, "cut", Action.RENEW);

    assertThat(startAfterExpiry(lastMs)).isZero();
    assertThat(startAfterExpiry(lastMs + 1)).isEqualTo(1);
  }

  @Test
  void leasesAreBoundedForEachCallerAndExpiredOnesMakeRoom() {
    for (int n = 0; n < CutLeases.MAX_LEASES_PER_CALLER; n++) {
      assertThat(lease(0, "cut-" + n, Action.TAKE).hasRefusal()).isFalse();
    }

    assertThat(lease(0, "more", Action.TAKE).getRefusal().getReason())
        .isEqualTo(Reason.REASON_OVERLOADED);
    var ofAnother = ChangeHold.newBuilder().setCutId("other").setCaller("other");
    assertThat(apply(0, Operation.newBuilder().setChangeHold(ofAnother)).hasRefusal()).isFalse();
    assertThat(lease(LEASE_MS + 1, "more", Action.TAKE).hasRefusal()).isFalse();
  }

  private void retainFor(long ms) {
    apply(
        0,
        Operation.newBuilder().setConfigure(Policy.newBuilder().setRevision(1).setRetentionMs(ms)));
  }

  private void append(long timeMs) {
    partition.append(
        timeMs, List.of(new StoredPartition.Sent(0, 0, 0, List.of(Record.getDefaultInstance()))));
  }

  private long startAfterExpiry(long timeMs) {
    apply(timeMs, Operation.newBuilder().setExpire(Expire.getDefaultInstance()));
    try (LogReader reader = partition.reader()) {
      return reader.startOffset();
    }
  }

  private Verdict lease(long timeMs, String cutId, Action action) {
    var change = ChangeHold.newBuilder().setCutId(cutId).setAction(action).setLeaseMs(LEASE_MS);
    return apply(timeMs, Operation.newBuilder().setChangeHold(change));
  }

  private Verdict apply(long timeMs, Operation.Builder operation) {
    Command command = Command.newBuilder().setTimeMs(timeMs).addOperations(operation).build();
    return partition.apply(Commands.encode(command, List.of(ByteString.EMPTY))).get(0);
  }
}
