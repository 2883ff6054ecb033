package dev.lockstep.lab.limits;

import com.google.common.base.Strings;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.wire.Batches;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.ToIntFunction;

/** Names and records of an exact size. */
final class Sizes {
  /** More than a record takes in a list beside its value. */
  private static final int ENVELOPE_BYTES = 24;

  private Sizes() {}

  static String name(String start, int length) {
    return Strings.padEnd(start + "-", length, 'x');
  }

  static Record recordWith(int valueBytes) {
    return Record.newBuilder()
        .setValue(UnsafeByteOperations.unsafeWrap(new byte[valueBytes]))
        .build();
  }

  static Record recordOf(int bytes) {
    return fit(bytes, Sizes::recordWith, Record::getSerializedSize);
  }

  /** So many copies of the record, but with values that bring the list to this size. */
  static RecordList listOf(int bytes, int count, Record like) {
    IntFunction<Record> with =
        valueBytes -> like.toBuilder().mergeFrom(recordWith(valueBytes)).build();
    List<Record> others =
        Collections.nCopies(count - 1, with.apply(bytes / count - ENVELOPE_BYTES));
    return fit(
        bytes,
        valueBytes ->
            RecordList.newBuilder()
                .addAllRecords(others)
                .addRecords(with.apply(valueBytes))
                .build(),
        RecordList::getSerializedSize);
  }

  static RecordList listOf(int bytes, int count) {
    return listOf(bytes, count, Record.getDefaultInstance());
  }

  static EncodedBatch encode(List<Record> records, Compression compression) {
    return Batches.encode(
        RecordList.newBuilder().addAllRecords(records).build().toByteString(),
        records.size(),
        compression);
  }

  /** Finds the padding that gives the size. The lengths around it grow too, hence the attempts. */
  static <T> T fit(int bytes, IntFunction<T> padded, ToIntFunction<T> sizeOf) {
    int padding = 0;
    for (int attempt = 0; attempt < 4; attempt++) {
      T made = padded.apply(padding);
      int missing = bytes - sizeOf.applyAsInt(made);
      if (missing == 0) {
        return made;
      }
      padding += missing;
    }
    throw new IllegalArgumentException("No padding gives " + bytes + " bytes");
  }
}
