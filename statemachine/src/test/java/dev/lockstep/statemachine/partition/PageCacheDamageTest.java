package dev.lockstep.statemachine.partition;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Record;
import dev.lockstep.statemachine.batches.DamagedBatchException;
import dev.lockstep.statemachine.batches.StoredRecords;
import dev.lockstep.statemachine.partition.StoredPartition.Sent;
import dev.lockstep.statemachine.replica.BatchLease;
import dev.lockstep.statemachine.replica.EntryStore;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class PageCacheDamageTest {
  private boolean diskIsDamaged;

  @Test
  void aBadCopyInThePageCacheIsDamageOnlyIfTheDiskHasItToo() throws IOException {
    ByteString value = ByteString.copyFromUtf8("x".repeat(PartitionLog.MIN_REFERENCED_BYTES));
    Record record = Record.newBuilder().setValue(value).build();
    try (var partition =
        new StoredPartition((rows, disk) -> new PartitionLog(rows, new BadPageCache(disk)))) {
      partition.append(1, List.of(new Sent(0, 0, 0, List.of(record))));
      try (LogReader reader = partition.reader()) {
        assertThat(StoredRecords.decode(reader.read(0, 1).batches().get(0)))
            .extracting(Record::getValue)
            .containsExactly(value);

        diskIsDamaged = true;
        assertThatThrownBy(() -> reader.read(0, 1)).isInstanceOf(DamagedBatchException.class);
      }
    }
  }

  private static ByteString zeros(int length) {
    return ByteString.copyFrom(new byte[length]);
  }

  private final class BadPageCache implements EntryStore {
    private final EntryStore disk;

    BadPageCache(EntryStore disk) {
      this.disk = disk;
    }

    @Override
    public Reader openReader(BatchLease lease) {
      return (address, length) -> zeros(length);
    }

    @Override
    public ByteString read(long address, int length) {
      return diskIsDamaged ? zeros(length) : disk.read(address, length);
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
