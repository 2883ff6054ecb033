package dev.lockstep.statemachine.batches;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.UnknownFieldSet;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import java.io.IOException;
import java.util.List;

/** Iterates over the records of a batch without deserializing them. */
public final class RecordScanner {
  private static final int KEY_TAG = Record.KEY_FIELD_NUMBER << 3 | 2;
  private static final int VALUE_TAG = Record.VALUE_FIELD_NUMBER << 3 | 2;
  private static final int OFFSET_TAG = Record.OFFSET_FIELD_NUMBER << 3;

  private final BatchRow row;
  private final ByteString records;
  private final CodedInputStream input;
  private long offset;
  private int start;
  private int keyStart;
  private int keyEnd;
  private boolean tombstone;
  private boolean statesOffset;

  /** The row must have its payload inline. */
  public RecordScanner(BatchRow row) {
    this.row = row;
    try {
      records = Batches.decompress(BatchRows.toStored(row).getBatch());
    } catch (ApiException e) {
      throw new DamagedBatchException(row, "cannot be decompressed");
    }
    input = records.newCodedInput();
    offset = row.getBaseOffset() - 1;
  }

  /** The serialized {@code RecordList} of records that {@link #bytes} returned. */
  public static ByteString toRecordList(List<ByteString> records) {
    UnknownFieldSet.Field.Builder field = UnknownFieldSet.Field.newBuilder();
    records.forEach(field::addLengthDelimited);
    return UnknownFieldSet.newBuilder()
        .addField(RecordList.RECORDS_FIELD_NUMBER, field.build())
        .build()
        .toByteString();
  }

  /** Moves to the next record; false if there is none. */
  public boolean next() {
    try {
      if (input.readTag() == 0) {
        return false;
      }
      int outer = input.pushLimit(input.readRawVarint32());
      readFields();
      input.popLimit(outer);
      return true;
    } catch (IOException e) {
      throw new DamagedBatchException(row, "are malformed");
    }
  }

  private void readFields() throws IOException {
    offset++;
    start = input.getTotalBytesRead();
    keyStart = -1;
    tombstone = true;
    statesOffset = false;
    for (int tag = input.readTag(); tag != 0; tag = input.readTag()) {
      if (tag == KEY_TAG) {
        int length = input.readRawVarint32();
        keyStart = input.getTotalBytesRead();
        keyEnd = keyStart + length;
        input.skipRawBytes(length);
      } else if (tag == OFFSET_TAG) {
        offset = input.readInt64();
        statesOffset = true;
      } else {
        tombstone &= tag != VALUE_TAG;
        input.skipField(tag);
      }
    }
  }

  public long offset() {
    return offset;
  }

  public boolean hasKey() {
    return keyStart >= 0;
  }

  public ByteString key() {
    return records.substring(keyStart, keyEnd);
  }

  public boolean isTombstone() {
    return tombstone;
  }

  /** Whether {@link #bytes} includes the offset, as it does once a batch has been rewritten. */
  public boolean statesOffset() {
    return statesOffset;
  }

  /** The serialized {@code Record}. */
  public ByteString bytes() {
    return records.substring(start, input.getTotalBytesRead());
  }
}
