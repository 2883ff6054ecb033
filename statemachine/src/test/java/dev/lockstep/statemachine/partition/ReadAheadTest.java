package dev.lockstep.statemachine.partition;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.statemachine.replica.BatchLease;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.wire.Batches;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ReadAheadTest {
  private static final ByteString PAYLOAD =
      RecordList.newBuilder()
          .addRecords(
              Record.newBuilder()
                  .setValue(ByteString.copyFrom(new byte[PartitionLog.MIN_REFERENCED_BYTES])))
          .build()
          .toByteString();

  private final List<Long> read = new ArrayList<>();
  private final List<Long> readAhead = new ArrayList<>();

  @Test
  void onlyWhatTheNextPageWillHoldIsReadAhead() throws IOException {
    try (var partition =
        new StoredPartition((rows, disk) -> new PartitionLog(rows, new SlowDisk(disk)))) {
      for (long producer = 1; producer <= 4; producer++) {
        write(partition, producer, Fate.FATE_COMMITTED);
      }
      write(partition, 5, Fate.FATE_ABORTED);
      write(partition, 6, Fate.FATE_COMMITTED);
      apply(partition, append(7), PAYLOAD);

      try (LogReader reader = partition.reader()) {
        int fourBatches = 4 * (PAYLOAD.size() + LogReader.BATCH_OVERHEAD_BYTES);
        long next = reader.read(0, fourBatches).nextOffset();
        read.clear();

        assertThat(reader.read(next, fourBatches).batches()).hasSize(1);
        assertThat(readAhead).isEqualTo(read);
      }
    }
  }

  private static void write(StoredPartition partition, long producer, Fate fate) {
    apply(partition, append(producer), PAYLOAD);
    var marker = Marker.newBuilder().setTransactionalId("id-" + producer).setProducerId(producer);
    apply(partition, Operation.newBuilder().setMark(marker.setFate(fate)), ByteString.EMPTY);
  }

  private static Operation.Builder append(long producer) {
    Append.Builder append =
        Append.newBuilder()
            .setTransactionalId("id-" + producer)
            .setProducerExpiryMs(StoredPartition.EXPIRY_MS);
    append
        .getBatchBuilder()
        .setRecordCount(1)
        .setUncompressedBytes(PAYLOAD.size())
        .setCrc32C(Batches.checksum(PAYLOAD));
    append.getProducerBuilder().setProducerId(producer);
    append.getEnlistmentBuilder().setDeadlineMs(Long.MAX_VALUE);
    return Operation.newBuilder().setPayloadBytes(PAYLOAD.size()).setAppend(append);
  }

  private static void apply(
      StoredPartition partition, Operation.Builder operation, ByteString payload) {
    var command = Command.newBuilder().setLevel(CommandLevels.V3).addOperations(operation);
    partition.apply(Commands.encode(command.build(), List.of(payload)));
  }

  private final class SlowDisk implements EntryStore, EntryStore.Reader {
    private final EntryStore disk;

    SlowDisk(EntryStore disk) {
      this.disk = disk;
    }

    @Override
    public Reader openReader(BatchLease lease) {
      return this;
    }

    @Override
    public ByteString read(long address, int length) {
      read.add(address);
      return disk.read(address, length);
    }

    @Override
    public boolean wantsReadAhead() {
      return true;
    }

    @Override
    public void readAhead(long address, int length) {
      readAhead.add(address);
    }

    @Override
    public int segmentOf(long address) {
      return disk.segmentOf(address);
    }

    @Override
    public Pin pin() {
      return disk.pin();
    }
  }
}
