package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_EXPIRED;
import static dev.lockstep.api.v1.Reason.REASON_SEQUENCE_TOO_OLD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.partition.StoredPartition.Sent;
import dev.lockstep.statemachine.store.StorageException;
import dev.lockstep.wire.Limits;
import java.io.IOException;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class PartitionLogTest {
  @Test
  void beyondTheBoundTheIdlestProducerIsRefusedNotTakenForNew() throws IOException {
    try (var partition = new StoredPartition()) {
      partition.append(
          1,
          LongStream.rangeClosed(1, ProducerTable.MAX_PRODUCERS)
              .mapToObj(id -> sent(id, 0))
              .toList());
      partition.append(1, List.of(sent(1, 1)));
      partition.flush();
      partition.crash();

      partition.append(1, List.of(sent(ProducerTable.MAX_PRODUCERS + 1, 0)));
      List<Verdict> retries = partition.append(1, List.of(sent(1, 1), sent(2, 0), sent(3, 0)));

      assertThat(retries.get(0).getAppended().getDuplicate()).isTrue();
      assertThat(retries.get(1).getRefusal().getReason()).isEqualTo(REASON_PRODUCER_EXPIRED);
      assertThat(retries.get(2).getAppended().getDuplicate()).isTrue();
    }
  }

  @Test
  void aRetryFromBeforeTheWindowHasAnUnknownOutcome() throws IOException {
    try (var partition = new StoredPartition()) {
      partition.append(
          1,
          LongStream.rangeClosed(0, Limits.DEDUPLICATION_WINDOW)
              .mapToObj(sequence -> sent(1, sequence))
              .toList());

      ErrorDetail refusal = partition.append(1, List.of(sent(1, 0))).get(0).getRefusal();

      assertThat(refusal.getReason()).isEqualTo(REASON_SEQUENCE_TOO_OLD);
      assertThat(refusal.getOutcome()).isEqualTo(OUTCOME_UNKNOWN);
    }
  }

  @Test
  void aCommandInANewerFormatIsRefusedByName() throws IOException {
    try (var partition = new StoredPartition()) {
      assertThatThrownBy(() -> partition.apply(ByteString.copyFrom(new byte[] {3, 0, 0, 0, 0})))
          .isInstanceOf(StorageException.class)
          .hasMessageContainingAll("format 3", "Upgrade");
    }
  }

  private static Sent sent(long producer, long sequence) {
    return new Sent(producer, 0, sequence, List.of(Record.getDefaultInstance()));
  }
}
