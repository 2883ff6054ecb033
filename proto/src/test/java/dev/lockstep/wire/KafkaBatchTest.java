package dev.lockstep.wire;

import static dev.lockstep.api.v1.Reason.REASON_MALFORMED_BATCH;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.luben.zstd.Zstd;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The bytes are fixed: replicas of different releases must make the same of them. */
class KafkaBatchTest {
  /** Its length, attributes, timestamp and offset deltas, no key, the value "v", and no headers. */
  private static final String RECORD = "0e 00 00 00 01 0276 00";

  private static final String EMPTY_GZIP = "1f8b0800000000000003 0300 00000000 00000000";
  private static final String LZ4_HEADER = "04224d18 604082";
  private static final String LZ4_BLOCK = "08000080" + RECORD;

  @Test
  void theHeaderNamesTheProducer() {
    var batch =
        new KafkaBatch(
            bytes(
                "0013 00000001 0000000000000000 0000000000000000 0000000000100007 0002 00000009 00000002"));

    assertThat(batch)
        .returns(true, KafkaBatch::isTransactional)
        .returns(true, KafkaBatch::isCompressed)
        .returns(0x100007L, KafkaBatch::producerId)
        .returns((short) 2, KafkaBatch::producerEpoch)
        .returns(9, KafkaBatch::baseSequence)
        .returns(2, KafkaBatch::recordCount);
  }

  @Test
  void recordsBecomeExactlyTheseNativeOnes() throws IOException {
    KafkaBatch batch =
        batch(
            0,
            4,
            // At 1000, "k" is "v", with the headers a=b, a=null and ""="".
            "22 00 00 00 026b 0276 06 0261 0262 0261 01 00 00"
                // At 1001, "k" is deleted.
                + "0e 00 02 02 026b 01 00"
                // At 0, an empty key and an empty value.
                + "0e 00 cf0f 04 00 00 00"
                // No timestamp, no key and no value.
                + "0e 00 d10f 06 01 01 00");

    ByteString list = batch.toRecordList();

    assertThat(list)
        .isEqualTo(
            bytes(
                "0a1a 0a016b 120176 1a060a0161120162 1a030a0161 1a021200 20e807"
                    + "0a06 0a016b 20e907"
                    + "0a06 0a00 1200 2000"
                    + "0a00"));
    var sizes = new ArrayList<Integer>();
    batch.forEach(
        (timestampMs, key, value, headers) ->
            sizes.add(KafkaBatch.nativeSizeOf(timestampMs, key, value, headers)));
    assertThat(sizes)
        .isEqualTo(
            RecordList.parseFrom(list).getRecordsList().stream()
                .map(Record::getSerializedSize)
                .toList());
  }

  /** All but the last are as librdkafka 2.0.2 has sent them. That has Java's frames for Snappy. */
  @ParameterizedTest
  @CsvSource({
    "1, 1f8b0800000000000003bbc3c8c0c0c056929a7882d1980e80e11ed03e268edccc9cec138c2674000c00e978305be1000000",
    "2, e1012cdc0100000006746561c80133fe01008a01003400de01000002086d696c6bc80134fe01008a01000000",
    "3, 04224d1860408228000000cfdc0100000006746561c80133010050ef00de01000002086d696c6bc8013401004c50343434340000000000",
    "4, 28b52ffd0058250100d8dc0100000006746561c8013300de01000002086d696c6bc8013400020000a40aa42009",
    "2, 82534e4150505900 00000001 00000001"
        + " 00000014 6f2cdc0100000006746561c80133fe01008a0100"
        + " 00000018 723400de01000002086d696c6bc80134fe01008a01000000"
  })
  void everyCodecGivesTheSameRecords(int codec, String packed) {
    assertThat(batch(codec, 2, packed).toRecordList())
        .isEqualTo(
            bytes(
                ("0a6e 0a03746561 1264" + "33".repeat(100) + "20e807")
                    + ("0a6f 0a046d696c6b 1264" + "34".repeat(100) + "20e807")));
  }

  @ParameterizedTest
  @CsvSource({
    "a control batch, 32, 1, " + RECORD,
    "LogAppendTime, 8, 1, " + RECORD,
    "an unknown codec, 5, 1, " + RECORD,
    "no record, 0, 0, ''",
    "fewer records than stated, 0, 2, " + RECORD,
    "more records than stated, 0, 1, " + RECORD + RECORD,
    "an offset twice, 0, 2, " + RECORD + RECORD,
    "a record longer than its fields, 0, 1, 10 00 00 00 01 0276 00 00",
    "a value longer than its record, 0, 1, 0e 00 00 00 01 0876 00",
    "a length of -2, 0, 1, 0c 00 00 00 03 01 00",
    "a timestamp of -2, 0, 1, 0e 00 d30f 00 01 01 00",
    "a negative number of headers, 0, 1, 0c 00 00 00 01 01 01",
    "a header without a key, 0, 1, 10 00 00 00 01 01 02 01 01",
    "a header key that is not UTF-8, 0, 1, 12 00 00 00 01 01 02 02ff 01",
    "a varint of six bytes, 0, 1, 8e8080808000 00 00 00 01 0276 00",
    "a varint of 33 bits, 0, 1, 8e80808010 00 00 00 01 0276 00",
    "a Snappy block that claims 8 MiB, 2, 1, 80808004 00",
    "two LZ4 frames, 3, 1, " + LZ4_HEADER + "00000000" + LZ4_HEADER + LZ4_BLOCK + "00000000",
    "a skippable LZ4 frame, 3, 1, 502a4d18 00000000" + LZ4_HEADER + LZ4_BLOCK + "00000000",
    "an empty LZ4 block, 3, 1, " + LZ4_HEADER + "01000000 00" + LZ4_BLOCK + "00000000",
    "bytes behind the LZ4 frame, 3, 1, " + LZ4_HEADER + LZ4_BLOCK + "00000000 00",
    "gzip with a wrong CRC, 1, 1, 1f8b0800000000000003 010800f7ff" + RECORD + "00000000 08000000"
  })
  void whatAConsumerMightNotReadIsRefused(String fault, int attributes, int count, String records) {
    assertRefused(batch(attributes, count, records), REASON_MALFORMED_BATCH, fault);
  }

  @Test
  void thoseBatchesAreSoundWithoutTheirFault() {
    ByteString expected = bytes("0a06 120176 20e807");

    assertThat(batch(0, 1, RECORD).toRecordList()).isEqualTo(expected);
    assertThat(batch(3, 1, LZ4_HEADER + LZ4_BLOCK + "00000000").toRecordList()).isEqualTo(expected);
  }

  @Test
  void manyGzipMembersDoNotOverflowTheStack() {
    assertRefused(batch(1, 1, EMPTY_GZIP.repeat(50_000)), REASON_MALFORMED_BATCH, "members");
  }

  @Test
  void theLimitsHoldWhateverTheBatchClaims() {
    byte[] zeros = Zstd.compress(new byte[Limits.MAX_UNCOMPRESSED_BATCH_BYTES + 1]);

    assertRefused(batch(4, 1, HexFormat.of().formatHex(zeros)), REASON_TOO_LARGE, "bytes");
    assertRefused(batch(0, Integer.MAX_VALUE, RECORD), REASON_TOO_LARGE, "records");
    assertRefused(batch(0, 1, "14 00 00 00 01 01 feffffff0f"), REASON_TOO_LARGE, "headers");
  }

  private static void assertRefused(KafkaBatch batch, Reason reason, String fault) {
    assertThatThrownBy(batch::toRecordList, fault)
        .isInstanceOfSatisfying(
            ApiException.class,
            refusal -> assertThat(refusal.reason()).as(fault).isEqualTo(reason));
  }

  /** Without a producer. Its timestamps count from 1000. */
  private static KafkaBatch batch(int attributes, int count, String records) {
    return new KafkaBatch(
        bytes(
            "%04x %08x %016x %016x ffffffffffffffff ffff ffffffff %08x %s"
                .formatted(attributes, count - 1, 1000, 1001, count, records)));
  }

  private static ByteString bytes(String hex) {
    return ByteString.fromHex(hex.replace(" ", ""));
  }
}
