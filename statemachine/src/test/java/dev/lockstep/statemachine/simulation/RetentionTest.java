package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Requests.append;
import static dev.lockstep.statemachine.simulation.Requests.compacted;
import static dev.lockstep.statemachine.simulation.Requests.expire;
import static dev.lockstep.statemachine.simulation.Requests.put;
import static dev.lockstep.statemachine.simulation.Requests.trim;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.Verdict;
import java.util.Collections;
import org.junit.jupiter.api.Test;

class RetentionTest extends ThreeReplicaFixture {
  @Test
  void ageCountsFromTheLeadersStampWhateverTheRecordsSay() {
    group.setPolicy(Policy.newBuilder().setRetentionMs(1000));
    group.commit(append(put("old", "1").toBuilder().setTimestampMs(Long.MAX_VALUE).build()));
    group.advanceClock(600);
    group.commit(append(put("new", "1").toBuilder().setTimestampMs(0).build()));

    group.advanceClock(400);
    group.commit(expire());
    assertThat(offsets()).containsExactly(0L, 1L);

    group.advanceClock(1);
    group.commit(expire());
    assertThat(offsets()).containsExactly(1L);
  }

  @Test
  void aBatchGoesOnlyIfTheRestStillComeToTheSize() {
    Request batch = append(put("k", "v"));
    group.commit(Collections.nCopies(5, batch));

    group.setPolicy(Policy.newBuilder().setRetentionBytes(2L * batch.payload().size() + 1));
    group.commit(expire());
    assertThat(offsets()).containsExactly(2L, 3L, 4L);

    group.setPolicy(Policy.newBuilder().setRetentionBytes(2L * batch.payload().size()));
    group.commit(expire());
    assertThat(offsets()).containsExactly(3L, 4L);
  }

  @Test
  void aTrimMayFallWithinABatchButNeitherGoesBackNorPassesTheEnd() {
    group.commit(append(put("a", "1"), put("b", "1"), put("c", "1")));

    group.commit(trim(2));
    group.commit(trim(1));
    Verdict beyond = group.commit(trim(4));

    assertThat(beyond.getRefusal().getReason()).isEqualTo(Reason.REASON_OFFSET_OUT_OF_RANGE);
    assertThat(offsets()).containsExactly(2L);
  }

  @Test
  void trimmedRecordsDoNotOutliveTheRestOfTheirBatch() {
    group.setPolicy(compacted());
    group.commit(append(put("trimmed", "1"), put("k", "1")));
    group.commit(append(put("k", "2")));
    group.commit(trim(1));

    group.runRound();

    assertThat(batches()).extracting(BatchRow::getBaseOffset).containsExactly(2L);
  }
}
