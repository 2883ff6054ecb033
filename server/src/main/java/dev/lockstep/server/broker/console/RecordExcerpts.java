package dev.lockstep.server.broker.console;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.console.FoundRecord;

/** Cuts records down to what a page can show. An excerpt shares no memory with its batch. */
final class RecordExcerpts {
  /** Enough for a row of a table. */
  static final int ROW_BYTES = 512;

  private RecordExcerpts() {}

  /** At most {@code maxBytes} each of the key, the value and all headers. */
  static FoundRecord of(int partition, Record record, int maxBytes) {
    Record.Builder excerpt = record.toBuilder().clearHeaders();
    if (record.hasKey()) {
      excerpt.setKey(beginning(record.getKey(), maxBytes));
    }
    if (record.hasValue()) {
      excerpt.setValue(beginning(record.getValue(), maxBytes));
    }
    int room = maxBytes;
    for (Header header : record.getHeadersList()) {
      room -= CodedOutputStream.computeMessageSize(1, header);
      if (room < 0) {
        break;
      }
      excerpt.addHeaders(
          header.hasValue()
              ? header.toBuilder().setValue(beginning(header.getValue(), maxBytes)).build()
              : header);
    }
    return FoundRecord.newBuilder()
        .setPartition(partition)
        .setRecord(excerpt)
        .setKeyBytes(record.getKey().size())
        .setValueBytes(record.getValue().size())
        .setHeaders(record.getHeadersCount())
        .build();
  }

  private static ByteString beginning(ByteString bytes, int maxBytes) {
    return ByteString.copyFrom(
        bytes.substring(0, Math.min(bytes.size(), maxBytes)).asReadOnlyByteBuffer());
  }
}
