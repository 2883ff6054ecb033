package dev.lockstep.wire;

import static dev.lockstep.api.v1.Reason.REASON_MALFORMED_BATCH;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import com.google.protobuf.ByteOutput;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Encoding;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;

/** Packs a serialized {@code RecordList} into an {@link EncodedBatch}, and unpacks it. */
public final class Batches {
  private Batches() {}

  /** Compresses and checksums the records. They stay uncompressed if that is no larger. */
  public static EncodedBatch encode(ByteString recordList, int count, Compression compression) {
    ByteString packed = compress(recordList, compression);
    boolean shrank = packed.size() < recordList.size();
    ByteString payload = shrank ? packed : recordList;
    return EncodedBatch.newBuilder()
        .setCompression(shrank ? compression : Compression.COMPRESSION_NONE)
        .setRecordCount(count)
        .setUncompressedBytes(recordList.size())
        .setCrc32C(checksum(payload))
        .setPayload(payload)
        .build();
  }

  /**
   * Returns the serialized {@code RecordList}, without checking the checksum.
   *
   * @throws ApiException if the payload does not unpack to exactly the size that the batch states
   */
  public static ByteString decompress(EncodedBatch batch) {
    if (batch.getEncoding() == Encoding.ENCODING_KAFKA) {
      return new KafkaBatch(batch.getPayload()).toRecordList();
    }
    int size = batch.getUncompressedBytes();
    if (size < 0 || size > Limits.MAX_UNCOMPRESSED_BATCH_BYTES) {
      throw new ApiException(
          REASON_TOO_LARGE,
          "The batch is %s bytes decompressed; the limit is %s. Send smaller batches."
              .formatted(Integer.toUnsignedString(size), Limits.MAX_UNCOMPRESSED_BATCH_BYTES));
    }
    ByteString records;
    try {
      records = unpack(batch.getPayload(), batch.getCompression(), size);
    } catch (LZ4Exception | ZstdException e) {
      throw new ApiException(
          REASON_MALFORMED_BATCH,
          "The payload is not %s data of the %s bytes stated in uncompressed_bytes."
              .formatted(batch.getCompression(), size));
    }
    if (records.size() != size) {
      throw new ApiException(
          REASON_MALFORMED_BATCH,
          "The payload unpacks to %s bytes, but uncompressed_bytes says %s."
              .formatted(records.size(), size));
    }
    return records;
  }

  /** CRC-32C, computed in place. */
  public static int checksum(ByteString payload) {
    var output = new ChecksumOutput();
    try {
      UnsafeByteOperations.unsafeWriteTo(payload, output);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return (int) output.crc.getValue();
  }

  private static ByteString compress(ByteString plain, Compression compression) {
    return switch (compression) {
      case COMPRESSION_NONE -> plain;
      case COMPRESSION_LZ4 ->
          UnsafeByteOperations.unsafeWrap(
              LZ4Factory.fastestInstance().fastCompressor().compress(plain.toByteArray()));
      case COMPRESSION_ZSTD -> UnsafeByteOperations.unsafeWrap(Zstd.compress(plain.toByteArray()));
      case UNRECOGNIZED -> throw unknownCompression();
    };
  }

  private static ByteString unpack(ByteString payload, Compression compression, int size) {
    return switch (compression) {
      case COMPRESSION_NONE -> payload;
      case COMPRESSION_LZ4 -> {
        var plain = new byte[size];
        int length =
            LZ4Factory.fastestInstance()
                .safeDecompressor()
                .decompress(payload.toByteArray(), plain);
        yield UnsafeByteOperations.unsafeWrap(plain, 0, length);
      }
      case COMPRESSION_ZSTD -> {
        var plain = new byte[size];
        int length = (int) Zstd.decompress(plain, payload.toByteArray());
        yield UnsafeByteOperations.unsafeWrap(plain, 0, length);
      }
      case UNRECOGNIZED -> throw unknownCompression();
    };
  }

  private static ApiException unknownCompression() {
    return new ApiException(
        REASON_MALFORMED_BATCH, "The batch's compression is unknown. Use none, lz4 or zstd.");
  }

  /** Sees the backing array; a read-only buffer would make {@link CRC32C} copy it. */
  private static final class ChecksumOutput extends ByteOutput {
    final CRC32C crc = new CRC32C();

    @Override
    public void write(byte value) {
      crc.update(value);
    }

    @Override
    public void write(byte[] value, int offset, int length) {
      crc.update(value, offset, length);
    }

    @Override
    public void write(ByteBuffer value) {
      crc.update(value);
    }

    @Override
    public void writeLazy(byte[] value, int offset, int length) {
      write(value, offset, length);
    }

    @Override
    public void writeLazy(ByteBuffer value) {
      write(value);
    }
  }
}
