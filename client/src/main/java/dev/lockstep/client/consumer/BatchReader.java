package dev.lockstep.client.consumer;

import static com.google.protobuf.WireFormat.WIRETYPE_LENGTH_DELIMITED;
import static com.google.protobuf.WireFormat.WIRETYPE_VARINT;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.client.records.Header;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Decodes a stored batch one record at a time, without building protobuf's objects. */
final class BatchReader {
  private static final int RECORD =
      RecordList.RECORDS_FIELD_NUMBER << 3 | WIRETYPE_LENGTH_DELIMITED;
  private static final int KEY = Record.KEY_FIELD_NUMBER << 3 | WIRETYPE_LENGTH_DELIMITED;
  private static final int VALUE = Record.VALUE_FIELD_NUMBER << 3 | WIRETYPE_LENGTH_DELIMITED;
  private static final int HEADER = Record.HEADERS_FIELD_NUMBER << 3 | WIRETYPE_LENGTH_DELIMITED;
  private static final int TIMESTAMP = Record.TIMESTAMP_MS_FIELD_NUMBER << 3 | WIRETYPE_VARINT;
  private static final int OFFSET = Record.OFFSET_FIELD_NUMBER << 3 | WIRETYPE_VARINT;
  private static final int HEADER_KEY =
      dev.lockstep.api.v1.Header.KEY_FIELD_NUMBER << 3 | WIRETYPE_LENGTH_DELIMITED;
  private static final int HEADER_VALUE =
      dev.lockstep.api.v1.Header.VALUE_FIELD_NUMBER << 3 | WIRETYPE_LENGTH_DELIMITED;

  private final TopicPartition partition;
  private final long appendTimeMs;
  private final CodedInputStream in;
  private final int size;
  private long nextOffset;
  private int recordsLeft;

  /** Throws {@link IOException}, as {@link #next} does, if the bytes are damaged. */
  BatchReader(TopicPartition partition, StoredBatch stored) throws IOException {
    if (Batches.checksum(stored.getBatch().getPayload()) != stored.getBatch().getCrc32C()) {
      throw new IOException("The batch does not match its checksum.");
    }
    try {
      this.in = Batches.decompress(stored.getBatch()).newCodedInput();
    } catch (ApiException e) {
      throw new IOException(e.getMessage(), e);
    }
    this.partition = partition;
    this.appendTimeMs = stored.getAppendTimeMs();
    this.size = stored.getBatch().getUncompressedBytes();
    this.nextOffset = stored.getBaseOffset();
    this.recordsLeft = stored.getBatch().getRecordCount();
  }

  int size() {
    return size;
  }

  boolean hasNext() {
    return recordsLeft > 0;
  }

  ConsumerRecord next() throws IOException {
    for (int tag = in.readTag(); tag != RECORD; tag = in.readTag()) {
      if (tag == 0) {
        throw new InvalidProtocolBufferException("The batch holds fewer records than it states.");
      }
      in.skipField(tag);
    }
    recordsLeft--;
    int outerLimit = in.pushLimit(in.readRawVarint32());
    byte[] key = null;
    byte[] value = null;
    List<Header> headers = List.of();
    long timestampMs = appendTimeMs;
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      switch (tag) {
        case KEY -> key = in.readByteArray();
        case VALUE -> value = in.readByteArray();
        case HEADER -> {
          headers = headers.isEmpty() ? new ArrayList<>() : headers;
          headers.add(readHeader());
        }
        case TIMESTAMP -> timestampMs = in.readInt64();
        case OFFSET -> nextOffset = in.readInt64();
        default -> in.skipField(tag);
      }
    }
    in.popLimit(outerLimit);
    return new ConsumerRecord(partition, nextOffset++, timestampMs, key, value, headers);
  }

  private Header readHeader() throws IOException {
    int outerLimit = in.pushLimit(in.readRawVarint32());
    String key = "";
    byte[] value = null;
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      switch (tag) {
        case HEADER_KEY -> key = in.readString();
        case HEADER_VALUE -> value = in.readByteArray();
        default -> in.skipField(tag);
      }
    }
    in.popLimit(outerLimit);
    return new Header(key, value);
  }
}
