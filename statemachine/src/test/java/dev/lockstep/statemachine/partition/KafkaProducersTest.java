package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_OUT_OF_ORDER_SEQUENCE;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_PRODUCER_FENCED;
import static dev.lockstep.api.v1.Reason.REASON_TRANSACTION_OUT_OF_ORDER;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.wire.Batches;
import java.io.IOException;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** How a partition tells the retries of Kafka's producers from their new batches. */
class KafkaProducersTest {
  private static final long FORGOTTEN_AFTER_MS = ProducerTable.KAFKA_RETRY_SPAN.toMillis() + 1;
  private static final ByteString PAYLOAD =
      RecordList.newBuilder().addRecords(Record.getDefaultInstance()).build().toByteString();

  @AutoClose private final StoredPartition partition = new StoredPartition();
  private long timeMs;

  KafkaProducersTest() throws IOException {}

  @Test
  void aRetryIsKnownByItsSequenceWhateverItsBytes() {
    assertStoredAt(batch(1, 0, 0), 0);
    assertStoredAt(batch(1, 0, 1), 1);
    partition.crash();
    Append.Builder repacked = batch(1, 0, 0);
    repacked.getBatchBuilder().setCrc32C(17);

    assertDuplicateOf(repacked, 0);
    assertRefused(batch(1, 0, 3), REASON_OUT_OF_ORDER_SEQUENCE);
  }

  @Test
  void aRetryFromBeyondTheWindowIsStillADuplicate() {
    for (int sequence = 0; sequence < 20; sequence++) {
      assertStoredAt(batch(1, 0, sequence), sequence);
    }
    partition.crash();

    assertDuplicateOf(batch(1, 0, 0), -1);
    assertDuplicateOf(batch(1, 0, 11), -1);
    assertDuplicateOf(batch(1, 0, 12), 12);
    assertRefused(batch(1, 0, Integer.MAX_VALUE), REASON_OUT_OF_ORDER_SEQUENCE);
    assertStoredAt(batch(1, 0, 20), 20);
  }

  @Test
  void aBatchThatWasOvertakenAfterItsProducerWasForgottenIsNoDuplicate() {
    assertStoredAt(batch(1, 0, 0), 0);
    timeMs += FORGOTTEN_AFTER_MS;
    assertStoredAt(batch(1, 0, 2), 1);

    assertRefused(batch(1, 0, 1), REASON_OUT_OF_ORDER_SEQUENCE);
  }

  @Test
  void noBatchOvertakesTheFirstOfAProducerOrOfAnEpoch() {
    assertRefused(batch(1, 0, 1), REASON_OUT_OF_ORDER_SEQUENCE);
    assertStoredAt(batch(1, 0, 0), 0);
    assertRefused(batch(1, 1, 1), REASON_OUT_OF_ORDER_SEQUENCE);
    assertStoredAt(batch(1, 1, 0), 1);
    assertRefused(batch(1, 0, 1), REASON_PRODUCER_FENCED);
  }

  @Test
  void aForgottenProducerGoesOnWhereItWasAndItsSequenceWraps() {
    assertStoredAt(batch(1, 0, 0), 0);
    timeMs += FORGOTTEN_AFTER_MS;

    assertStoredAt(batch(1, 0, Integer.MAX_VALUE), 1);
    assertStoredAt(batch(1, 0, 0), 2);
    assertDuplicateOf(batch(1, 0, Integer.MAX_VALUE), 1);
    assertStoredAt(batch(1, 0, 1), 3);
  }

  @Test
  void aProducerThatMayStillRetryIsNeverForgottenSoAFullTableRefusesNewcomers() {
    apply(
        LongStream.rangeClosed(1, ProducerTable.MAX_WITH_RECENT)
            .mapToObj(producer -> operationOf(batch(producer, 0, 0)))
            .toList());
    timeMs += 2 * StoredPartition.EXPIRY_MS;
    Append.Builder newcomer = batch(ProducerTable.MAX_WITH_RECENT + 1, 0, 0);

    assertRefused(newcomer, REASON_OVERLOADED);
    assertDuplicateOf(batch(1, 0, 0), 0);
    timeMs += FORGOTTEN_AFTER_MS;
    assertStoredAt(newcomer, ProducerTable.MAX_WITH_RECENT);
    assertThat(partition.log().producers()).hasSize(1);
  }

  @Test
  void sequencesRunOnThroughTheTransactionsOfOneEpoch() {
    assertStoredAt(inTransaction(0, 0), 0);
    mark(0, Fate.FATE_ABORTED);
    assertRefused(inTransaction(0, 1), REASON_TRANSACTION_OUT_OF_ORDER);
    assertDuplicateOf(inTransaction(1, 0), 0);
    assertStoredAt(inTransaction(1, 1), 1);
    partition.moveBySnapshot();
    mark(0, Fate.FATE_ABORTED);
    assertStoredAt(inTransaction(1, 2), 2);
    mark(1, Fate.FATE_COMMITTED);

    try (LogReader reader = partition.reader()) {
      assertThat(reader.read(0, Integer.MAX_VALUE).batches())
          .map(StoredBatch::getBaseOffset)
          .containsExactly(1L, 2L);
    }
  }

  private void assertStoredAt(Append.Builder batch, long offset) {
    Verdict verdict = apply(List.of(operationOf(batch)));
    assertThat(verdict.getRefusal().getMessage()).isEmpty();
    assertThat(verdict.getAppended().getBaseOffset()).isEqualTo(offset);
    assertThat(verdict.getAppended().getDuplicate()).isFalse();
  }

  private void assertDuplicateOf(Append.Builder batch, long offset) {
    Verdict verdict = apply(List.of(operationOf(batch)));
    assertThat(verdict.getAppended().getDuplicate()).isTrue();
    assertThat(verdict.getAppended().getBaseOffset()).isEqualTo(offset);
  }

  private void assertRefused(Append.Builder batch, Reason reason) {
    assertThat(apply(List.of(operationOf(batch))).getRefusal().getReason()).isEqualTo(reason);
  }

  private void mark(int number, Fate outcome) {
    var marker = Marker.newBuilder().setProducerId(1).setEpoch(number).setFate(outcome);
    apply(List.of(Operation.newBuilder().setMark(marker).build()));
  }

  private static Append.Builder inTransaction(int number, int sequence) {
    Append.Builder append = batch(1, 0, sequence).setTransactionalId("copier");
    append
        .getEnlistmentBuilder()
        .setDeadlineMs(Long.MAX_VALUE)
        .setKafkaEpoch(0)
        .setTransactionNumber(number);
    return append;
  }

  private static Append.Builder batch(long producer, int epoch, int sequence) {
    Append.Builder append =
        Append.newBuilder().setKafkaProducer(true).setProducerExpiryMs(StoredPartition.EXPIRY_MS);
    append.getBatchBuilder().setRecordCount(1).setCrc32C(Batches.checksum(PAYLOAD));
    append.getProducerBuilder().setProducerId(producer).setEpoch(epoch).setSequence(sequence);
    return append;
  }

  private static Operation operationOf(Append.Builder batch) {
    return Operation.newBuilder().setPayloadBytes(PAYLOAD.size()).setAppend(batch).build();
  }

  private Verdict apply(List<Operation> operations) {
    Command.Builder command = Command.newBuilder().setTimeMs(timeMs).setLevel(CommandLevels.V3);
    List<ByteString> payloads =
        operations.stream().map(each -> PAYLOAD.substring(0, each.getPayloadBytes())).toList();
    return partition
        .apply(Commands.encode(command.addAllOperations(operations).build(), payloads))
        .get(0);
  }
}
