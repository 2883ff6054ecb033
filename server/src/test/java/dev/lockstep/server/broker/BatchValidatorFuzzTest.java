package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Compression.COMPRESSION_LZ4;
import static dev.lockstep.api.v1.Compression.COMPRESSION_NONE;
import static dev.lockstep.api.v1.Compression.COMPRESSION_ZSTD;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Limits;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** An input is tried as a whole batch, and as the records inside each kind of sound batch. */
class BatchValidatorFuzzTest {
  static Stream<byte[]> seeds() {
    Record full =
        KeyedTopic.keyed("tea", "3".repeat(100)).toBuilder()
            .setTimestampMs(7)
            .addHeaders(Header.newBuilder().setKey("from"))
            .build();
    ByteString records =
        RecordList.newBuilder()
            .addRecords(full)
            .addRecords(KeyedTopic.keyed("milk", null))
            .build()
            .toByteString();
    return Stream.concat(
        Stream.of(COMPRESSION_NONE, COMPRESSION_LZ4, COMPRESSION_ZSTD)
            .map(
                compression ->
                    Batches.encode(records, 2, compression).toBuilder()
                        .clearCrc32C()
                        .build()
                        .toByteArray()),
        Stream.of(
            records.toByteArray(),
            RecordList.newBuilder().addRecords(full.toBuilder().setOffset(5)).build().toByteArray(),
            new byte[0]));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aBatchIsRefusedOrIsWhatAnyReaderWillFindInIt(byte[] input) throws IOException {
    for (int count = 1; count <= 2; count++) {
      check(Batches.encode(ByteString.copyFrom(input), count, COMPRESSION_NONE));
    }
    EncodedBatch whole;
    try {
      whole = EncodedBatch.parseFrom(input);
    } catch (InvalidProtocolBufferException neverReachesTheValidator) {
      return;
    }
    check(whole);
  }

  /** Only on request, since Jazzer instruments the whole JVM. */
  @EnabledIfEnvironmentVariable(named = "JAZZER_FUZZ", matches = "1")
  @MethodSource("seeds")
  @FuzzTest(maxDuration = "45s")
  void fuzz(byte[] input) throws IOException {
    aBatchIsRefusedOrIsWhatAnyReaderWillFindInIt(input);
  }

  private static void check(EncodedBatch batch) throws IOException {
    checkIfAccepted(batch, () -> BatchValidator.validate(batch, Limits.MAX_BATCH_BYTES));
    checkIfAccepted(
        batch,
        () ->
            BatchValidator.validateStored(
                    StoredBatch.newBuilder().setBaseOffset(5).setBatch(batch).build())
                .header());
  }

  private static void checkIfAccepted(EncodedBatch batch, Supplier<BatchHeader> validate)
      throws IOException {
    BatchHeader header;
    try {
      header = validate.get();
    } catch (ApiException refused) {
      return;
    }
    List<Record> records = RecordList.parseFrom(Batches.decompress(batch)).getRecordsList();
    assertThat(records).hasSize(header.getRecordCount());
    assertThat(header.getHasRecordWithoutKey())
        .isEqualTo(records.stream().anyMatch(record -> !record.hasKey()));
    assertThat(header.getHasTombstone())
        .isEqualTo(records.stream().anyMatch(record -> record.hasKey() && !record.hasValue()));
    assertThat(header.getMaxTimestampMs())
        .isEqualTo(records.stream().mapToLong(Record::getTimestampMs).max().orElseThrow());
  }
}
