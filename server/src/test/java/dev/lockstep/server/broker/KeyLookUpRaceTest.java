package dev.lockstep.server.broker;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Enlistment;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.internal.state.Trim;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.wire.Batches;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KeyLookUpRaceTest {
  private static final ByteString KEY = ByteString.copyFromUtf8("key");

  private final Queue<Runnable> beforeNextView = new ArrayDeque<>();

  @Test
  void aKeyIsNotAbsentIfItIsReplacedBeyondAnOpenTransactionAndTrimmedMeanwhile(
      @TempDir Path directory) {
    TopicRecord.Builder topic = TopicRecord.newBuilder();
    topic.addPartitionsBuilder();
    try (var store = StateStore.open(directory, "test", 16 << 20, failure -> {})) {
      var log = new PartitionLog(store.keyspace(1), new NoEntries());
      Policy.Builder compacted = Policy.newBuilder().setRevision(1).setCompact(true);
      apply(log, Operation.newBuilder().setConfigure(compacted), List.of());
      append(log, KEY, Append.newBuilder());
      log.index().catchUp();
      beforeNextView.add(
          () -> {
            append(log, ByteString.copyFromUtf8("other"), inTransaction());
            append(log, KEY, Append.newBuilder());
            Trim.Builder trim = Trim.newBuilder().setBeforeOffset(1);
            apply(log, Operation.newBuilder().setTrim(trim), List.of());
          });

      Optional<Record> found = PartitionReader.latest(new Partition(topic.build(), 0), log, KEY);

      assertThat(found).map(Record::getOffset).contains(2L);
    }
  }

  private static Append.Builder inTransaction() {
    return Append.newBuilder()
        .setTransactionalId("open")
        .setProducer(ProducerSequence.newBuilder().setProducerId(1))
        .setEnlistment(Enlistment.newBuilder().setDeadlineMs(60_000));
  }

  private static void append(PartitionLog log, ByteString key, Append.Builder append) {
    Record.Builder record = Record.newBuilder().setKey(key).setValue(key);
    ByteString payload = RecordList.newBuilder().addRecords(record).build().toByteString();
    append.setBatch(
        BatchHeader.newBuilder()
            .setRecordCount(1)
            .setUncompressedBytes(payload.size())
            .setCrc32C(Batches.checksum(payload)));
    apply(
        log,
        Operation.newBuilder().setPayloadBytes(payload.size()).setAppend(append),
        List.of(payload));
  }

  private static void apply(
      PartitionLog log, Operation.Builder operation, List<ByteString> payloads) {
    Command command = Command.newBuilder().setTimeMs(1).addOperations(operation).build();
    var entry = new Payload(Commands.encode(command, payloads), 0);
    assertThat(log.apply(1, log.progress().getIndex() + 1, entry)).noneMatch(Verdict::hasRefusal);
  }

  /** Small batches are stored in their rows. Every view of a log takes a pin. */
  private final class NoEntries implements EntryStore {
    @Override
    public ByteString read(long address, int length) {
      throw new AssertionError("No row refers to the journal.");
    }

    @Override
    public int segmentOf(long address) {
      return 0;
    }

    @Override
    public Pin pin() {
      Optional.ofNullable(beforeNextView.poll()).ifPresent(Runnable::run);
      return () -> {};
    }
  }
}
