package dev.lockstep.wire;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads a record batch of Kafka, of format 2, as it is stored: from its attributes on, which is
 * what its CRC-32C covers. Apply depends on it, so it uses none of Kafka's classes.
 */
public final class KafkaBatch {
  /** What comes before the stored bytes: base offset, length, leader epoch, magic and CRC. */
  public static final int PREFIX_BYTES = 21;

  private static final int HEADER_BYTES = 40;
  private static final int CODEC_MASK = 0x07;
  private static final int LOG_APPEND_TIME = 0x08;
  private static final int TRANSACTIONAL = 0x10;
  private static final int CONTROL = 0x20;
  private static final long NO_TIMESTAMP = -1;
  private static final int MAX_INT_BYTES = 5;
  private static final int MAX_LONG_BYTES = 10;

  /** Is given each record's parts, which share the batch's bytes. Null is not empty. */
  public interface Visitor {
    void record(
        long timestampMs,
        @Nullable ByteString key,
        @Nullable ByteString value,
        List<Header> headers);
  }

  private final ByteString stored;
  private final ByteBuffer header;

  /** Throws {@link ApiException} if the bytes are too few. */
  public KafkaBatch(ByteString stored) {
    if (stored.size() < HEADER_BYTES) {
      throw malformed("The batch ends inside its header.");
    }
    this.stored = stored;
    header = stored.substring(0, HEADER_BYTES).asReadOnlyByteBuffer().slice();
  }

  public boolean isTransactional() {
    return (attributes() & TRANSACTIONAL) != 0;
  }

  public boolean isCompressed() {
    return (attributes() & CODEC_MASK) != 0;
  }

  /** Negative if it has no producer. */
  public long producerId() {
    return header.getLong(22);
  }

  public short producerEpoch() {
    return header.getShort(30);
  }

  public int baseSequence() {
    return header.getInt(32);
  }

  public int recordCount() {
    return header.getInt(36);
  }

  private int attributes() {
    return header.getShort(0);
  }

  /**
   * Returns the size of the records once decompressed. A record without a timestamp has -1.
   *
   * @throws ApiException at the first fault
   */
  public int forEach(Visitor visitor) {
    checkHeader();
    ByteString records =
        KafkaCodecs.decompress(attributes() & CODEC_MASK, stored.substring(HEADER_BYTES));
    CodedInputStream input = records.newCodedInput();
    int count = recordCount();
    long baseTimestampMs = header.getLong(6);
    int index = 0;
    try {
      for (; index < count; index++) {
        readRecord(records, input, index, baseTimestampMs, visitor);
      }
      if (!input.isAtEnd()) {
        throw malformed("The batch has more than the " + index + " records that it states.");
      }
    } catch (IOException e) {
      throw malformed("Record " + index + " of the batch is cut short or malformed.");
    }
    return records.size();
  }

  private void checkHeader() {
    if ((attributes() & CONTROL) != 0) {
      throw malformed("A producer cannot write a control batch.");
    } else if ((attributes() & LOG_APPEND_TIME) != 0) {
      throw malformed("A producer cannot set the timestamp type to LogAppendTime.");
    } else if (recordCount() <= 0 || header.getInt(2) != recordCount() - 1) {
      throw malformed(
          "The batch states %s records and a last offset delta of %s."
              .formatted(recordCount(), header.getInt(2)));
    } else if (recordCount() > Limits.MAX_RECORDS_PER_BATCH) {
      throw tooLarge(
          "The batch has %s records".formatted(recordCount()), Limits.MAX_RECORDS_PER_BATCH);
    }
  }

  private static void readRecord(
      ByteString records, CodedInputStream input, int index, long baseTimestampMs, Visitor visitor)
      throws IOException {
    int outer = input.pushLimit(readInt(input));
    input.readRawByte();
    long timestampMs = baseTimestampMs + readVarint(input, MAX_LONG_BYTES);
    if (timestampMs < NO_TIMESTAMP) {
      throw malformed("Record %s has the timestamp %s.".formatted(index, timestampMs));
    } else if (readInt(input) != index) {
      throw malformed(
          "The offset deltas must count from 0 without gaps, unlike that of record " + index + ".");
    }
    ByteString key = readBytes(records, input);
    ByteString value = readBytes(records, input);
    List<Header> headers = readHeaders(records, input, index);
    if (input.getBytesUntilLimit() != 0) {
      throw malformed("Record " + index + " is longer than its fields.");
    }
    input.popLimit(outer);
    visitor.record(timestampMs, key, value, headers);
  }

  private static List<Header> readHeaders(ByteString records, CodedInputStream input, int index)
      throws IOException {
    int count = readInt(input);
    if (count < 0) {
      throw malformed("Record " + index + " has a negative number of headers.");
    } else if (count > Limits.MAX_HEADERS_PER_RECORD) {
      throw tooLarge(
          "Record %s has %s headers".formatted(index, count), Limits.MAX_HEADERS_PER_RECORD);
    }
    List<Header> headers = count == 0 ? List.of() : new ArrayList<>();
    for (int i = 0; i < count; i++) {
      ByteString key = readBytes(records, input);
      if (key == null || !key.isValidUtf8()) {
        throw malformed("Record " + index + " has a header whose key is null, or is not UTF-8.");
      }
      Header.Builder header = Header.newBuilder().setKeyBytes(key);
      Optional.ofNullable(readBytes(records, input)).ifPresent(header::setValue);
      headers.add(header.build());
    }
    return headers;
  }

  private static @Nullable ByteString readBytes(ByteString records, CodedInputStream input)
      throws IOException {
    int length = readInt(input);
    if (length == -1) {
      return null;
    }
    int start = input.getTotalBytesRead();
    input.skipRawBytes(length);
    return records.substring(start, start + length);
  }

  private static int readInt(CodedInputStream input) throws IOException {
    long value = readVarint(input, MAX_INT_BYTES);
    if (value != (int) value) {
      throw new IOException("A varint has more than 32 bits");
    }
    return (int) value;
  }

  /** Not with protobuf's reader, which takes overlong forms that Kafka's consumers fail on. */
  private static long readVarint(CodedInputStream input, int maxBytes) throws IOException {
    long zigzag = 0;
    for (int shift = 0; shift < 7 * maxBytes; shift += 7) {
      byte next = input.readRawByte();
      zigzag |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return CodedInputStream.decodeZigZag64(zigzag);
      }
    }
    throw new IOException("A varint is too long");
  }

  /**
   * The same records as a serialized {@code RecordList}. Compaction stores them, so no release may
   * change how.
   */
  public ByteString toRecordList() {
    ByteString.Output list = ByteString.newOutput();
    CodedOutputStream output = CodedOutputStream.newInstance(list);
    try {
      forEach(
          (timestampMs, key, value, headers) ->
              write(toRecord(timestampMs, key, value, headers), output));
      output.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return UnsafeByteOperations.unsafeWrap(list.toByteString().toByteArray());
  }

  private static void write(Record record, CodedOutputStream output) {
    try {
      output.writeMessage(RecordList.RECORDS_FIELD_NUMBER, record);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A {@link Visitor}'s arguments as a native record. */
  public static Record toRecord(
      long timestampMs,
      @Nullable ByteString key,
      @Nullable ByteString value,
      List<Header> headers) {
    Record.Builder record = Record.newBuilder().addAllHeaders(headers);
    Optional.ofNullable(key).ifPresent(record::setKey);
    Optional.ofNullable(value).ifPresent(record::setValue);
    if (timestampMs != NO_TIMESTAMP) {
      record.setTimestampMs(timestampMs);
    }
    return record.build();
  }

  /** The serialized size of {@link #toRecord}, which is not built. */
  public static int nativeSizeOf(
      long timestampMs,
      @Nullable ByteString key,
      @Nullable ByteString value,
      List<Header> headers) {
    int bytes = 0;
    if (key != null) {
      bytes += CodedOutputStream.computeBytesSize(Record.KEY_FIELD_NUMBER, key);
    }
    if (value != null) {
      bytes += CodedOutputStream.computeBytesSize(Record.VALUE_FIELD_NUMBER, value);
    }
    if (timestampMs != NO_TIMESTAMP) {
      bytes += CodedOutputStream.computeInt64Size(Record.TIMESTAMP_MS_FIELD_NUMBER, timestampMs);
    }
    for (Header header : headers) {
      int size = header.getSerializedSize();
      bytes +=
          CodedOutputStream.computeTagSize(Record.HEADERS_FIELD_NUMBER)
              + CodedOutputStream.computeUInt32SizeNoTag(size)
              + size;
    }
    return bytes;
  }

  static ApiException malformed(String message) {
    return new ApiException(Reason.REASON_MALFORMED_BATCH, message);
  }

  static ApiException tooLarge(String what, int limit) {
    return new ApiException(Reason.REASON_TOO_LARGE, what + ", and the limit is " + limit + ".");
  }
}
