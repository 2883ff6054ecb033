package dev.lockstep.statemachine.partition;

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
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** One producer id in several uses, and the bounds of the table of producers. */
class ProducerUsesTest {
  private static final long PRODUCER = 1;
  private static final String PLAIN = "";
  private static final ByteString PAYLOAD =
      RecordList.newBuilder().addRecords(Record.getDefaultInstance()).build().toByteString();

  private final StoredPartition partition = new StoredPartition();
  private int level = CommandLevels.V3;
  private long timeMs;

  ProducerUsesTest() throws IOException {}

  @AfterEach
  void close() throws IOException {
    partition.close();
  }

  @Test
  void theMarkerOfAnotherTransactionalIdEndsNothing() {
    write("a", 0, 0);
    assertRefused(write("b", 0, 0), "another transactional id");
    mark("b", 0, Fate.FATE_ABORTED);
    mark("b", 1, Fate.FATE_COMMITTED);
    assertThat(committed()).isEmpty();

    assertThat(write("a", 0, 1).hasAppended()).isTrue();
    mark("a", 0, Fate.FATE_COMMITTED);
    assertThat(committed()).containsExactly(0L, 1L);
  }

  @Test
  void aPlainBatchNeitherSharesATransactionsOutcomeNorFencesIt() {
    write("a", 0, 0);
    assertRefused(write(PLAIN, 0, 0), "outside it");
    assertRefused(write(PLAIN, 1, 0), "outside it");
    assertThat(write("a", 0, 1).hasAppended()).isTrue();
    mark("a", 0, Fate.FATE_ABORTED);
    partition.crash();
    assertRefused(write(PLAIN, 0, 0), "outside it");
  }

  @Test
  void aTransactionsBatchIsNotTakenForARepeatOfAPlainOne() {
    write(PLAIN, 0, 0);
    assertRefused(write("a", 0, 0), "outside it");
  }

  @Test
  void aProducerStaysWhileItsTransactionIsOpenHoweverManyOthersCome() {
    write("a", 0, 0);
    crowd();
    partition.moveBySnapshot();
    assertThat(write("a", 0, 0).getAppended().getDuplicate()).isTrue();
    assertThat(write("a", 0, 1).hasAppended()).isTrue();
    assertThat(apply(List.of(append(2, PLAIN, 0, 1))).getRefusal().getReason())
        .as("the idlest of the others goes instead")
        .isEqualTo(Reason.REASON_PRODUCER_EXPIRED);
  }

  @Test
  void aProducerStaysWhileItsTransactionIsOpenHoweverLongItIsSilent() {
    write("a", 0, 0);
    timeMs += 2 * StoredPartition.EXPIRY_MS;
    assertThat(write("a", 0, 1).hasAppended()).isTrue();

    mark("a", 0, Fate.FATE_COMMITTED);
    timeMs += 2 * StoredPartition.EXPIRY_MS;
    assertThat(write(PLAIN, 1, 0).getRefusal().getReason())
        .isEqualTo(Reason.REASON_PRODUCER_EXPIRED);
  }

  @Test
  void beforeEveryMemberKnowsTheRuleAReplicaEvictsAsTheOthersDo() {
    level = 0;
    write("a", 0, 0);
    crowd();
    assertThat(write("a", 0, 1).getRefusal().getReason()).isEqualTo(Reason.REASON_PRODUCER_EXPIRED);
  }

  private void crowd() {
    apply(
        LongStream.rangeClosed(1, ProducerTable.MAX_PRODUCERS)
            .mapToObj(other -> append(PRODUCER + other, PLAIN, 0, 0))
            .toList());
  }

  private Verdict write(String id, int epoch, long sequence) {
    return apply(List.of(append(PRODUCER, id, epoch, sequence)));
  }

  private void mark(String id, int epoch, Fate outcome) {
    var marker = Marker.newBuilder().setTransactionalId(id).setProducerId(PRODUCER).setEpoch(epoch);
    apply(List.of(Operation.newBuilder().setMark(marker.setFate(outcome)).build()));
  }

  private static Operation append(long producer, String id, int epoch, long sequence) {
    Append.Builder append =
        Append.newBuilder().setTransactionalId(id).setProducerExpiryMs(StoredPartition.EXPIRY_MS);
    append
        .getBatchBuilder()
        .setRecordCount(1)
        .setUncompressedBytes(PAYLOAD.size())
        .setCrc32C(Batches.checksum(PAYLOAD));
    append.getProducerBuilder().setProducerId(producer).setEpoch(epoch).setSequence(sequence);
    append.getEnlistmentBuilder().setDeadlineMs(Long.MAX_VALUE);
    return Operation.newBuilder().setPayloadBytes(PAYLOAD.size()).setAppend(append).build();
  }

  private Verdict apply(List<Operation> operations) {
    Command command =
        Command.newBuilder().setTimeMs(timeMs).setLevel(level).addAllOperations(operations).build();
    List<ByteString> payloads =
        operations.stream().map(each -> PAYLOAD.substring(0, each.getPayloadBytes())).toList();
    return partition.apply(Commands.encode(command, payloads)).get(0);
  }

  private List<Long> committed() {
    try (LogReader reader = partition.reader()) {
      return reader.read(0, Integer.MAX_VALUE).batches().stream()
          .map(StoredBatch::getBaseOffset)
          .toList();
    }
  }

  private static void assertRefused(Verdict verdict, String why) {
    assertThat(verdict.getRefusal().getReason()).isEqualTo(Reason.REASON_INVALID_REQUEST);
    assertThat(verdict.getRefusal().getMessage()).contains(why);
  }
}
