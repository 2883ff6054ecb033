package dev.lockstep.statemachine.batches;

import com.google.common.collect.AbstractIterator;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.ExtensionRegistryLite;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.wire.Batches;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The records of a stored batch, each with its offset and timestamp, decoded one at a time. */
public final class StoredRecords extends AbstractIterator<Record> {
  private final CodedInputStream input;
  private final long appendTimeMs;
  private long nextOffset;

  private StoredRecords(StoredBatch batch) {
    input = Batches.decompress(batch.getBatch()).newCodedInput();
    input.enableAliasing(true);
    appendTimeMs = batch.getAppendTimeMs();
    nextOffset = batch.getBaseOffset();
  }

  public static Iterable<Record> decode(StoredBatch batch) {
    return () -> new StoredRecords(batch);
  }

  @Override
  protected @Nullable Record computeNext() {
    Record.Builder record = Record.newBuilder().setOffset(nextOffset).setTimestampMs(appendTimeMs);
    try {
      // Validation admitted only records, so any tag starts the next record.
      if (input.readTag() == 0) {
        return endOfData();
      }
      input.readMessage(record, ExtensionRegistryLite.getEmptyRegistry());
    } catch (IOException e) {
      throw new DamagedBatchException(nextOffset, nextOffset, "are malformed");
    }
    nextOffset = record.getOffset() + 1;
    return record.build();
  }
}
