package dev.lockstep.statemachine.simulation;

import static com.google.common.util.concurrent.Uninterruptibles.awaitUninterruptibly;
import static dev.lockstep.statemachine.simulation.Requests.append;
import static dev.lockstep.statemachine.simulation.Requests.put;
import static dev.lockstep.statemachine.simulation.Requests.trim;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.api.v1.Isolation;
import dev.lockstep.internal.state.Row;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.statemachine.transfer.LocalSource;
import dev.lockstep.statemachine.transfer.SnapshotSource;
import dev.lockstep.statemachine.transfer.SnapshotTransfer;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TransferTest extends ThreeReplicaFixture {
  private static final int BATCHES_PER_RANGE = 1024;
  private static final Request BATCH = append(put("k", "v"));
  private static final long RANGE_BYTES = (long) BATCHES_PER_RANGE * BATCH.payload().size();

  private SimulatedReplica behind;

  @BeforeEach
  void pickMember() {
    behind = group.node("c");
  }

  @Test
  void onlyTheRangesThatDifferAreFetched() {
    appendRanges(2);
    group.catchUp(behind);
    appendRanges(1);

    assertThat(behind.takeStateOf(group.reference, /* repair= */ false)).isEqualTo(RANGE_BYTES);
    assertCaughtUp();
  }

  @Test
  void aTransferResumesAfterARestart() {
    appendRanges(3);
    try (LocalSource source = group.reference.asSource()) {
      SnapshotTransfer first = behind.beginTransfer(/* repair= */ false);
      assertThat(FailPoint.interrupts(() -> first.stage(new FailPoint(2).before(source)))).isTrue();
    }
    behind.flush();
    behind.crash();

    assertThat(behind.takeStateOf(group.reference, /* repair= */ false)).isEqualTo(RANGE_BYTES);
    assertCaughtUp();
  }

  @Test
  void aFailedFetchEndsItsPassAfterTheOthersAndNothingCanBeInstalled() {
    appendRanges(3);
    var allBegun = new CountDownLatch(3);
    var ended = new AtomicInteger();
    SnapshotTransfer transfer =
        behind.beginTransfer(fetch -> new Thread(fetch).start(), /* repair= */ false);
    try (LocalSource source = group.reference.asSource()) {
      var failsFirstRange =
          new SnapshotSource() {
            @Override
            public List<Row> nextRows() {
              return source.nextRows();
            }

            @Override
            public List<Row> batches(long firstOffset, long lastOffset) {
              allBegun.countDown();
              assertThat(awaitUninterruptibly(allBegun, Duration.ofMinutes(1))).isTrue();
              if (firstOffset == 0) {
                throw new StateClosedException();
              }
              List<Row> rows = source.batches(firstOffset, lastOffset);
              ended.incrementAndGet();
              return rows;
            }
          };
      assertThatThrownBy(() -> transfer.stage(failsFirstRange))
          .isInstanceOf(StateClosedException.class);
      assertThat(ended).hasValue(2);
      assertThatIllegalStateException().isThrownBy(transfer::install);
    }

    assertThat(behind.takeStateOf(group.reference, /* repair= */ false)).isEqualTo(3 * RANGE_BYTES);
    assertCaughtUp();
  }

  @Test
  void twoMembersDamagedInOneRangeRepairEachOther() {
    appendRanges(2);
    SimulatedReplica other = group.node("b");
    group.nodes().forEach(group::catchUp);
    behind.damage(10, /* lose= */ false);
    other.damage(20, /* lose= */ false);

    assertThat(behind.takeStateOf(other, /* repair= */ true)).isEqualTo(RANGE_BYTES);
    assertCaughtUp();
  }

  @Test
  void aLogFromBeforeAMergeShowsNoneOfIt() {
    appendRanges(1);
    group.catchUp(behind);
    appendRanges(1);
    SnapshotTransfer transfer = staged(group.reference);
    PartitionLog old = behind.log();

    behind.journal.onPin(new FailPoint(4));
    assertThat(FailPoint.interrupts(transfer::install)).isTrue();
    behind.journal.onPin(() -> {});

    assertThatThrownBy(() -> old.reader(Isolation.ISOLATION_COMMITTED).close())
        .isInstanceOf(StateClosedException.class);
  }

  @Test
  void rangesThatAnInstallDiscardedAreFetchedAgain() {
    appendRanges(2);
    SimulatedReplica older = group.node("b");
    group.catchUp(older);
    staged(older);
    group.commit(trim(BATCHES_PER_RANGE));
    SnapshotTransfer transfer = staged(group.reference);

    // By then the first range is gone from the staging keyspace.
    behind.journal.onPin(new FailPoint(2));
    assertThat(FailPoint.interrupts(transfer::install)).isTrue();
    behind.flush();
    behind.crash();
    behind.takeStateOf(older, /* repair= */ false);

    group.check(behind);
    assertThat(ReplicaContents.records(behind)).hasSize(2 * BATCHES_PER_RANGE);
  }

  @Test
  void aTransferThatNeverEndsKeepsNothingThatItsSourceHasDropped() {
    appendRanges(2);
    staged(group.reference);
    group.commit(trim(BATCHES_PER_RANGE));

    staged(group.reference);

    try (var staging = new LogView(behind.staging(), behind.journal)) {
      assertThat(staging.batchFrom(0).orElseThrow().getBaseOffset()).isEqualTo(BATCHES_PER_RANGE);
    }
  }

  @Test
  void passesThatEndEarlyEachGetFurther() {
    appendRanges(3);
    SnapshotTransfer transfer = behind.beginTransfer(/* repair= */ false);

    for (int pass = 0; pass < 3; pass++) {
      assertThat(transfer.isComplete()).isFalse();
      assertThatThrownBy(transfer::install).isInstanceOf(IllegalStateException.class);
      try (LocalSource source = group.reference.asSource()) {
        assertThat(transfer.stage(new ExpiredSource(source))).isEqualTo(RANGE_BYTES);
      }
    }

    behind.install(transfer);
    assertCaughtUp();
  }

  @Test
  void passesThatEndEarlyCompleteThoughRetentionChangesTheFirstRangeBeforeEach() {
    int ranges = 4;
    appendRanges(ranges);
    SnapshotTransfer transfer = behind.beginTransfer(/* repair= */ false);

    for (int pass = 1; pass <= ranges && !transfer.isComplete(); pass++) {
      group.commit(trim(pass));
      try (LocalSource source = group.reference.asSource()) {
        transfer.stage(new ExpiredSource(source));
      }
    }

    assertThat(transfer.isComplete()).isTrue();
    behind.install(transfer);
    assertCaughtUp();
  }

  @Test
  void largeBatchesAreMergedByReferenceAndOutliveTheirSegments() {
    appendRanges(1);
    group.catchUp(behind);
    Request large = append(put("k", "v".repeat(20_000)));
    group.commit(Collections.nCopies(MemoryJournal.ENTRIES_PER_SEGMENT + 1, large));
    SnapshotTransfer transfer = staged(group.reference);

    behind.reclaimJournal();
    behind.install(transfer);

    assertThat(behind.segmentCounts().values()).containsExactly((long) large.payload().size());
    assertCaughtUp();
  }

  private record ExpiredSource(SnapshotSource source) implements SnapshotSource {
    @Override
    public List<Row> nextRows() {
      return source.nextRows();
    }

    @Override
    public List<Row> batches(long firstOffset, long lastOffset) {
      return source.batches(firstOffset, lastOffset);
    }

    @Override
    public boolean hasExpired() {
      return true;
    }
  }

  private void appendRanges(int count) {
    group.commit(Collections.nCopies(count * BATCHES_PER_RANGE, BATCH));
  }

  private SnapshotTransfer staged(SimulatedReplica other) {
    SnapshotTransfer transfer = behind.beginTransfer(/* repair= */ false);
    try (LocalSource source = other.asSource()) {
      transfer.stage(source);
    }
    return transfer;
  }

  private void assertCaughtUp() {
    assertThat(behind.applied()).isEqualTo(group.lastIndex());
    group.check(behind);
  }
}
