package dev.lockstep.client.producer;

import static com.google.protobuf.CodedOutputStream.computeInt64Size;
import static com.google.protobuf.CodedOutputStream.computeStringSize;
import static com.google.protobuf.CodedOutputStream.computeUInt64SizeNoTag;
import static com.google.protobuf.WireFormat.WIRETYPE_LENGTH_DELIMITED;
import static dev.lockstep.api.v1.Record.HEADERS_FIELD_NUMBER;
import static dev.lockstep.api.v1.Record.KEY_FIELD_NUMBER;
import static dev.lockstep.api.v1.Record.TIMESTAMP_MS_FIELD_NUMBER;
import static dev.lockstep.api.v1.Record.VALUE_FIELD_NUMBER;
import static dev.lockstep.api.v1.RecordList.RECORDS_FIELD_NUMBER;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.Header;
import dev.lockstep.wire.Limits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Serializes a {@code RecordList} straight from the caller's arrays. It grows by adding chunks, so
 * a small batch takes little memory and a large one is never copied.
 */
final class RecordListWriter {
  private static final int HEADER_KEY = dev.lockstep.api.v1.Header.KEY_FIELD_NUMBER;
  private static final int HEADER_VALUE = dev.lockstep.api.v1.Header.VALUE_FIELD_NUMBER;

  /** Larger records could leave too much of a pooled chunk empty. */
  private static final int MAX_POOLED_RECORD_BYTES = ChunkPool.CHUNK_BYTES / 8;

  private static final byte[] NO_CHUNK = {};

  private final Supplier<byte[]> pooledChunks;
  private ByteString earlierChunks = ByteString.EMPTY;
  private byte[] chunk = NO_CHUNK;
  private CodedOutputStream out = CodedOutputStream.newInstance(NO_CHUNK);

  RecordListWriter() {
    this(() -> new byte[ChunkPool.CHUNK_BYTES]);
  }

  RecordListWriter(Supplier<byte[]> pooledChunks) {
    this.pooledChunks = pooledChunks;
  }

  /** The size of the serialized {@code Record}, which must be within the fixed limits. */
  static int measure(ProducerRecord record) {
    if (record.headers().size() > Limits.MAX_HEADERS_PER_RECORD) {
      throw new LockstepException(
          Reason.TOO_LARGE,
          "It has %s headers; the limit is %s."
              .formatted(record.headers().size(), Limits.MAX_HEADERS_PER_RECORD));
    }
    long size = sizeOf(record);
    if (size > Limits.MAX_RECORD_BYTES) {
      throw new LockstepException(
          Reason.TOO_LARGE,
          "It is %s bytes; the limit for any record is %s."
              .formatted(size, Limits.MAX_RECORD_BYTES));
    }
    return (int) size;
  }

  private static long sizeOf(ProducerRecord record) {
    long size = sizeOf(record.key()) + sizeOf(record.value());
    List<Header> headers = record.headers();
    for (int i = 0; i < headers.size(); i++) {
      size += framed(sizeOf(headers.get(i)));
    }
    if (record.timestampMs().isPresent()) {
      size += computeInt64Size(TIMESTAMP_MS_FIELD_NUMBER, record.timestampMs().getAsLong());
    }
    return size;
  }

  private static long sizeOf(Header header) {
    return computeStringSize(HEADER_KEY, header.key()) + sizeOf(header.value());
  }

  private static long sizeOf(byte @Nullable [] field) {
    return field == null ? 0 : framed(field.length);
  }

  /** The size of a field with this much content. Every tag here takes one byte. */
  static long framed(long size) {
    return 1 + computeUInt64SizeNoTag(size) + size;
  }

  int size() {
    return earlierChunks.size() + out.getTotalBytesWritten();
  }

  /** Appends a record, given its {@link #measure size}. */
  void write(ProducerRecord record, int size) {
    makeRoom((int) framed(size));
    try {
      beginMessage(RECORDS_FIELD_NUMBER, size);
      writeIfPresent(KEY_FIELD_NUMBER, record.key());
      writeIfPresent(VALUE_FIELD_NUMBER, record.value());
      List<Header> headers = record.headers();
      for (int i = 0; i < headers.size(); i++) {
        Header header = headers.get(i);
        beginMessage(HEADERS_FIELD_NUMBER, (int) sizeOf(header));
        out.writeString(HEADER_KEY, header.key());
        writeIfPresent(HEADER_VALUE, header.value());
      }
      if (record.timestampMs().isPresent()) {
        out.writeInt64(TIMESTAMP_MS_FIELD_NUMBER, record.timestampMs().getAsLong());
      }
    } catch (IOException e) {
      throw new UncheckedIOException("A record outgrew its measured size.", e);
    }
  }

  /**
   * Shares the chunks, which is safe because written bytes do not change while the batch is in use.
   */
  ByteString toByteString() {
    return earlierChunks.concat(
        UnsafeByteOperations.unsafeWrap(chunk, 0, out.getTotalBytesWritten()));
  }

  private void makeRoom(int bytes) {
    if (out.spaceLeft() < bytes) {
      earlierChunks = toByteString();
      // Records of one size, the common case, fill such a chunk exactly.
      int records = Math.max(1, Math.min(earlierChunks.size(), ChunkPool.CHUNK_BYTES) / bytes);
      boolean pooled =
          earlierChunks.size() >= ChunkPool.CHUNK_BYTES && bytes <= MAX_POOLED_RECORD_BYTES;
      chunk = pooled ? pooledChunks.get() : new byte[records * bytes];
      out = CodedOutputStream.newInstance(chunk);
    }
  }

  private void beginMessage(int field, int size) throws IOException {
    out.writeTag(field, WIRETYPE_LENGTH_DELIMITED);
    out.writeUInt32NoTag(size);
  }

  private void writeIfPresent(int field, byte @Nullable [] bytes) throws IOException {
    if (bytes != null) {
      out.writeByteArray(field, bytes);
    }
  }
}
