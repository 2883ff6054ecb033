package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Requests.append;
import static dev.lockstep.statemachine.simulation.Requests.compact;
import static dev.lockstep.statemachine.simulation.Requests.compacted;
import static dev.lockstep.statemachine.simulation.Requests.delete;
import static dev.lockstep.statemachine.simulation.Requests.put;
import static dev.lockstep.statemachine.simulation.Requests.takeSnapshot;
import static dev.lockstep.statemachine.simulation.Requests.trim;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.Acknowledgement;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.compaction.IndexUpdater;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CompactionTest extends ThreeReplicaFixture {
  private static final char KEY_ROWS = 'K';

  @BeforeEach
  void makeCompacted() {
    group.setPolicy(compacted().setDeleteRetentionMs(1000));
  }

  @Test
  void anAbsentMemberHoldsADeleteUntilItHasSeenIt() {
    group.commit(append(put("k", "1")));
    group.commit(append(delete("k")));
    group.advanceClock(1_000_000);

    group.draftRound();
    Verdict held = group.commit(compact(group.acknowledge(group.nodes().subList(0, 2)), 2));
    assertThat(held.getRefusal().getMessage()).contains("lacks the acknowledgement of c");
    assertThat(offsets()).containsExactly(0L, 1L);

    group.runRound();
    group.advanceClock(999);
    group.runRound();
    assertThat(offsets()).containsExactly(1L);

    group.advanceClock(1);
    group.runRound();
    assertThat(offsets()).isEmpty();
    assertThat(group.head().getEndOffset()).isEqualTo(2);
  }

  @Test
  void aRoundLeavesAloneTheBatchesThatLoseNothing() {
    group.commit(append(Compression.COMPRESSION_ZSTD, List.of(put("quiet", "q".repeat(100)))));
    group.commit(append(put("busy", "1"), put("other", "1")));
    group.commit(append(put("busy", "2".repeat(20_000))));
    List<BatchRow> before = batches();

    group.runRound();

    assertThat(offsets()).containsExactly(0L, 2L, 3L);
    assertThat(batches()).hasSize(3).startsWith(before.get(0)).endsWith(before.get(2));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aPreparedStepIsNotUsedAfterATrimOrACopyOutOfTheJournal(boolean trims) {
    SimulatedReplica member = group.node("a");
    group.commit(append(put("x", "1"), put("k", "1"), put("large", "v".repeat(20_000))));
    for (int i = 0; i < MemoryJournal.ENTRIES_PER_SEGMENT; i++) {
      group.commit(append(put("k", "2")));
    }
    group.draftRound();
    List<Acknowledgement> acknowledgements = group.acknowledge(group.nodes());
    long before = member.log().prepareStep();

    if (trims) {
      group.commit(trim(1));
    } else {
      assertThat(member.reclaimJournal()).isTrue();
    }
    group.step(acknowledgements, before);

    group.catchUp(member);
    assertThat(offsets()).contains(2L).doesNotContain(1L);
  }

  @Test
  void theSweepForgetsKeysThatWerePurgedOrTrimmed() {
    group.commit(append(put("trimmed", "1"), delete("purged"), put("kept", "1")));
    group.commit(trim(1));
    group.runRound();
    group.advanceClock(1000);
    group.runRound();
    assertThat(ReplicaContents.countRows(group.reference, KEY_ROWS)).isEqualTo(3);

    IndexUpdater index = group.reference.log().index();
    assertThat(List.of(index.sweep(), index.sweep())).containsExactly(false, true);

    assertThat(ReplicaContents.countRows(group.reference, KEY_ROWS)).isEqualTo(1);
    group.check(group.reference);
  }

  /** Members of different versions must agree on these. To change them takes a new format. */
  @Test
  void retainedRecordsAndDigestsNeverChangeTheirEncoding() {
    Record stamped = put("b", "2").toBuilder().setTimestampMs(7).build();
    group.commit(
        append(
            Compression.COMPRESSION_LZ4,
            List.of(put("a", "1".repeat(100)), stamped, delete("c"), put("a", "3"))));

    group.runRound();

    BatchRow retained = Iterables.getOnlyElement(batches());
    assertThat(HexFormat.of().formatHex(retained.getPayload().toByteArray()))
        .isEqualTo("0a0a0a016212013220072801" + "0a050a01632802" + "0a080a01611201332803");
    assertThat(retained.getHeader().getCompression()).isEqualTo(Compression.COMPRESSION_NONE);
    assertThat(group.head().getSums().getDigest()).isEqualTo(-7673212715426133000L);
  }

  @Test
  void aSnapshotsDigestNeverChangesItsEncoding() {
    group.commit(append(put("a", "1"), delete("b"), put("a", "2")));
    group.runRound();

    assertThat(group.commit(takeSnapshot(false)).getSnapshot().getDigest())
        .isEqualTo(-8761688819362289843L);
  }
}
