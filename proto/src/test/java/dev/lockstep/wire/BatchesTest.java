package dev.lockstep.wire;

import static dev.lockstep.api.v1.Compression.COMPRESSION_NONE;
import static dev.lockstep.api.v1.Reason.REASON_MALFORMED_BATCH;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.params.provider.EnumSource.Mode.EXCLUDE;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Reason;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class BatchesTest {
  private static final ByteString TEXT = ByteString.copyFromUtf8("order-17 paid; ".repeat(200));

  @ParameterizedTest
  @EnumSource(mode = EXCLUDE, names = "UNRECOGNIZED")
  void recordsComeBackAsTheyWent(Compression compression) {
    EncodedBatch batch = Batches.encode(TEXT, 7, compression);

    assertThat(batch.getCompression()).isEqualTo(compression);
    assertThat(batch.getRecordCount()).isEqualTo(7);
    assertThat(batch.getCrc32C()).isEqualTo(Batches.checksum(batch.getPayload()));
    assertThat(Batches.decompress(batch)).isEqualTo(TEXT);
  }

  @ParameterizedTest
  @EnumSource(names = {"COMPRESSION_LZ4", "COMPRESSION_ZSTD"})
  void whatWouldNotShrinkStaysPlain(Compression compression) {
    var noise = new byte[1000];
    new Random(1).nextBytes(noise);

    EncodedBatch batch = Batches.encode(ByteString.copyFrom(noise), 1, compression);

    assertThat(batch.getCompression()).isEqualTo(COMPRESSION_NONE);
    assertThat(batch.getPayload().toByteArray()).isEqualTo(noise);
  }

  @Test
  void checksumIsCrc32cHoweverTheBytesAreHeld() {
    assertThat(Batches.checksum(ByteString.copyFromUtf8("123456789"))).isEqualTo(0xE3069283);
    ByteString pieces = TEXT.substring(0, 1001).concat(TEXT.substring(1001));
    assertThat(Batches.checksum(pieces)).isEqualTo(Batches.checksum(TEXT));
  }

  @ParameterizedTest
  @EnumSource(mode = EXCLUDE, names = "UNRECOGNIZED")
  void payloadThatDiffersFromItsDescriptionIsRefused(Compression compression) {
    EncodedBatch good = Batches.encode(TEXT, 1, compression);
    ByteString payload = good.getPayload();

    for (int size : new int[] {0, TEXT.size() - 1, TEXT.size() + 1}) {
      assertRefused(good.toBuilder().setUncompressedBytes(size), REASON_MALFORMED_BATCH);
    }
    assertRefused(good.toBuilder().clearPayload(), REASON_MALFORMED_BATCH);
    assertRefused(
        good.toBuilder().setPayload(payload.substring(0, payload.size() - 1)),
        REASON_MALFORMED_BATCH);
    assertRefused(
        good.toBuilder().setPayload(ByteString.copyFromUtf8("not a batch")),
        REASON_MALFORMED_BATCH);
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, Limits.MAX_UNCOMPRESSED_BATCH_BYTES + 1, Integer.MAX_VALUE})
  void hugeSizeIsRefusedBeforeMemoryIsClaimed(int size) {
    EncodedBatch batch = Batches.encode(TEXT, 1, Compression.COMPRESSION_ZSTD);

    assertRefused(batch.toBuilder().setUncompressedBytes(size), REASON_TOO_LARGE);
  }

  @Test
  void unknownCompressionIsRefused() {
    EncodedBatch batch = Batches.encode(TEXT, 1, COMPRESSION_NONE);

    assertRefused(batch.toBuilder().setCompressionValue(99), REASON_MALFORMED_BATCH);
  }

  private static void assertRefused(EncodedBatch.Builder batch, Reason reason) {
    assertThatExceptionOfType(ApiException.class)
        .isThrownBy(() -> Batches.decompress(batch.build()))
        .extracting(ApiException::reason)
        .isEqualTo(reason);
  }
}
