package dev.lockstep.server.listener.kafka.api;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.ExtensionRegistryLite;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Encoding;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.server.broker.Page;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.KafkaBatch;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MemoryRecordsBuilder;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.RecordsSend;

/**
 * A page as Kafka's batches. Those that came from its clients share their stored bytes, and native
 * ones are converted.
 */
public record FetchedRecords(List<ByteString> pieces, int sizeInBytes) implements BaseRecords {
  static final FetchedRecords NONE = new FetchedRecords(List.of(), 0);

  /** The bytes of a batch's prefix that its length counts: leader epoch, magic and CRC. */
  private static final int COUNTED_PREFIX_BYTES = 9;

  /** No producer is issued it. */
  private static final long FILLER_PRODUCER_ID = 0;

  /**
   * A native batch may be far larger once converted, so the limit is applied again. The first batch
   * always fits.
   */
  static FetchedRecords of(Page page, long fetchOffset, int leaderEpoch, int maxBytes) {
    var pieces = new ArrayList<ByteString>();
    long next = fetchOffset;
    int bytes = 0;
    for (StoredBatch stored : page.batches()) {
      if (!pieces.isEmpty() && bytes >= maxBytes) {
        return new FetchedRecords(pieces, bytes);
      }
      int before = pieces.size();
      next =
          stored.getBatch().getEncoding() == Encoding.ENCODING_KAFKA
              ? addAsStored(stored, leaderEpoch, pieces)
              : addConverted(stored, leaderEpoch, pieces);
      bytes += pieces.subList(before, pieces.size()).stream().mapToInt(ByteString::size).sum();
    }
    if (next < page.nextOffset()) {
      ByteString filler = fillerAt(page.nextOffset() - 1, leaderEpoch);
      pieces.add(filler);
      bytes += filler.size();
    }
    return new FetchedRecords(pieces, bytes);
  }

  /** Returns the offset after it. */
  private static long addAsStored(StoredBatch stored, int leaderEpoch, List<ByteString> pieces) {
    EncodedBatch batch = stored.getBatch();
    ByteBuffer prefix =
        ByteBuffer.allocate(KafkaBatch.PREFIX_BYTES)
            .putLong(stored.getBaseOffset())
            .putInt(COUNTED_PREFIX_BYTES + batch.getPayload().size())
            .putInt(leaderEpoch)
            .put(RecordBatch.MAGIC_VALUE_V2)
            .putInt(batch.getCrc32C());
    pieces.add(UnsafeByteOperations.unsafeWrap(prefix.flip()));
    pieces.add(batch.getPayload());
    return stored.getBaseOffset() + batch.getRecordCount();
  }

  private static long addConverted(StoredBatch stored, int leaderEpoch, List<ByteString> pieces) {
    ByteString plain = Batches.decompress(stored.getBatch());
    CodedInputStream input = plain.newCodedInput();
    input.enableAliasing(true);
    long offset = stored.getBaseOffset() - 1;
    long base = offset + 1;
    MemoryRecordsBuilder batch =
        begin(base, leaderEpoch, plain.size() + 16 * stored.getBatch().getRecordCount());
    try {
      while (input.readTag() != 0) {
        Record record =
            input.readMessage(Record.parser(), ExtensionRegistryLite.getEmptyRegistry());
        offset = record.hasOffset() ? record.getOffset() : offset + 1;
        if (offset - base > Integer.MAX_VALUE) {
          pieces.add(UnsafeByteOperations.unsafeWrap(batch.build().buffer()));
          base = offset;
          batch = begin(base, leaderEpoch, 0);
        }
        batch.appendWithOffset(
            offset,
            record.hasTimestampMs() ? record.getTimestampMs() : stored.getAppendTimeMs(),
            record.hasKey() ? record.getKey().toByteArray() : null,
            record.hasValue() ? record.getValue().toByteArray() : null,
            headersOf(record));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    pieces.add(UnsafeByteOperations.unsafeWrap(batch.build().buffer()));
    return offset + 1;
  }

  private static MemoryRecordsBuilder begin(long baseOffset, int leaderEpoch, int recordBytes) {
    return MemoryRecords.builder(
        ByteBuffer.allocate(DefaultRecordBatch.RECORD_BATCH_OVERHEAD + recordBytes),
        RecordBatch.MAGIC_VALUE_V2,
        Compression.NONE,
        TimestampType.CREATE_TIME,
        baseOffset,
        RecordBatch.NO_TIMESTAMP,
        leaderEpoch);
  }

  private static Header[] headersOf(Record record) {
    return record.getHeadersList().stream()
        .map(
            header ->
                new RecordHeader(
                    header.getKey(), header.hasValue() ? header.getValue().toByteArray() : null))
        .toArray(Header[]::new);
  }

  /**
   * Only a batch moves a consumer over offsets that have no record for it, and every client passes
   * over a commit marker.
   */
  private static ByteString fillerAt(long offset, int leaderEpoch) {
    return UnsafeByteOperations.unsafeWrap(
        MemoryRecords.withEndTransactionMarker(
                offset,
                0,
                leaderEpoch,
                FILLER_PRODUCER_ID,
                (short) 0,
                new EndTransactionMarker(ControlRecordType.COMMIT, 0))
            .buffer());
  }

  @Override
  public RecordsSend<? extends BaseRecords> toSend() {
    return MemoryRecords.readableRecords(ByteString.copyFrom(pieces).asReadOnlyByteBuffer())
        .toSend();
  }
}
