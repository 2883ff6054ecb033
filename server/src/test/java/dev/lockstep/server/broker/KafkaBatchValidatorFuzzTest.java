package dev.lockstep.server.broker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.code_intelligence.jazzer.junit.FuzzTest;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Encoding;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.KafkaBatch;
import dev.lockstep.wire.Limits;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** An input is a batch of Kafka from its attributes on, and is given the right CRC. */
class KafkaBatchValidatorFuzzTest {
  static Stream<byte[]> seeds() {
    RecordHeader[] headers = {new RecordHeader("from", bytes("till")), new RecordHeader("", null)};
    return Stream.of("none", "gzip", "snappy", "lz4", "zstd")
        .map(
            codec ->
                stored(
                    codec,
                    new SimpleRecord(7, bytes("tea"), bytes("3".repeat(100)), headers),
                    new SimpleRecord(5, bytes("milk"), null),
                    new SimpleRecord(bytes(""))));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void whatJavasProducerWritesIsAccepted(byte[] input) throws IOException {
    assertThat(KafkaBatchValidator.validate(encoded(input)).getRecordCount()).isEqualTo(3);
    checkIfAccepted(input);
  }

  /** Only on request, since Jazzer instruments the whole JVM. */
  @EnabledIfEnvironmentVariable(named = "JAZZER_FUZZ", matches = "1")
  @MethodSource("seeds")
  @FuzzTest(maxDuration = "45s")
  void fuzz(byte[] input) throws IOException {
    checkIfAccepted(input);
  }

  @Test
  void aBatchThatWouldOutgrowTheLimitAsNativeRecordsIsRefused() {
    // Each is 3 bytes here, and 7 there.
    RecordHeader[] headers =
        Collections.nCopies(4096, new RecordHeader("a", new byte[0])).toArray(RecordHeader[]::new);
    var record = new SimpleRecord(1, new byte[0], new byte[0], headers);
    byte[] batch = stored("none", Collections.nCopies(300, record).toArray(SimpleRecord[]::new));

    assertThat(batch.length).isLessThan(Limits.MAX_UNCOMPRESSED_BATCH_BYTES / 2);
    assertThatThrownBy(() -> KafkaBatchValidator.validate(encoded(batch)))
        .hasMessageContaining("as native records");
  }

  /** Java's consumer and a native reader then find the same records, as the header sums them up. */
  private static void checkIfAccepted(byte[] input) throws IOException {
    EncodedBatch batch = encoded(input);
    BatchHeader header;
    try {
      header = KafkaBatchValidator.validate(batch);
    } catch (ApiException refused) {
      return;
    }
    List<Record> records = RecordList.parseFrom(Batches.decompress(batch)).getRecordsList();
    assertThat(records).hasSize(header.getRecordCount()).isEqualTo(readAsKafka(batch));
    assertThat(header.getHasRecordWithoutKey())
        .isEqualTo(records.stream().anyMatch(record -> !record.hasKey()));
    assertThat(header.getHasTombstone())
        .isEqualTo(records.stream().anyMatch(record -> record.hasKey() && !record.hasValue()));
    assertThat(header.getMaxTimestampMs())
        .isEqualTo(records.stream().mapToLong(Record::getTimestampMs).max().orElseThrow());
  }

  private static List<Record> readAsKafka(EncodedBatch stored) {
    ByteBuffer bytes = ByteBuffer.allocate(KafkaBatch.PREFIX_BYTES + stored.getPayload().size());
    bytes.putLong(0).putInt(bytes.capacity() - 12).putInt(0).put(RecordBatch.MAGIC_VALUE_V2);
    stored.getPayload().copyTo(bytes.putInt(stored.getCrc32C()));
    RecordBatch batch = MemoryRecords.readableRecords(bytes.flip()).batchIterator().next();
    batch.ensureValid();
    var records = new ArrayList<Record>();
    try (var iterator = batch.streamingIterator(BufferSupplier.NO_CACHING)) {
      while (iterator.hasNext()) {
        var read = iterator.next();
        assertThat(read.offset()).isEqualTo(records.size());
        var headers = new ArrayList<Header>();
        for (var each : read.headers()) {
          Header.Builder header = Header.newBuilder().setKey(each.key());
          if (each.value() != null) {
            header.setValue(ByteString.copyFrom(each.value()));
          }
          headers.add(header.build());
        }
        records.add(
            KafkaBatch.toRecord(
                read.timestamp(),
                read.hasKey() ? ByteString.copyFrom(read.key()) : null,
                read.hasValue() ? ByteString.copyFrom(read.value()) : null,
                headers));
      }
    }
    return records;
  }

  private static byte[] stored(String codec, SimpleRecord... records) {
    ByteBuffer batch = MemoryRecords.withRecords(Compression.of(codec).build(), records).buffer();
    return Utils.toArray(batch.position(KafkaBatch.PREFIX_BYTES));
  }

  private static EncodedBatch encoded(byte[] stored) {
    ByteString payload = ByteString.copyFrom(stored);
    return EncodedBatch.newBuilder()
        .setEncoding(Encoding.ENCODING_KAFKA)
        .setCrc32C(Batches.checksum(payload))
        .setPayload(payload)
        .build();
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
