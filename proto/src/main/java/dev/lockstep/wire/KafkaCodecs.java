package dev.lockstep.wire;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import com.google.common.collect.ImmutableList;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.GZIPInputStream;
import net.jpountz.lz4.LZ4FrameInputStream;
import org.xerial.snappy.Snappy;

/** Unpacks the records of a Kafka batch, within the limit on a batch's size. */
final class KafkaCodecs {
  private static final int LIMIT = Limits.MAX_UNCOMPRESSED_BATCH_BYTES;
  private static final ImmutableList<String> NAMES =
      ImmutableList.of("none", "gzip", "snappy", "lz4", "zstd");

  /**
   * Java frames its Snappy blocks, behind this and two versions. librdkafka sends one bare block.
   */
  private static final ByteString SNAPPY_MAGIC = ByteString.fromHex("82534e4150505900");

  private static final int SNAPPY_HEADER_BYTES = 16;

  private KafkaCodecs() {}

  static ByteString decompress(int codec, ByteString packed) {
    if (codec >= NAMES.size()) {
      throw KafkaBatch.malformed(
          "The batch's compression is " + codec + ", which is none of " + NAMES + ".");
    }
    try {
      return switch (codec) {
        case 0 -> packed;
        case 1 -> readAll(new GZIPInputStream(packed.newInput(), 8 << 10));
        case 2 -> snappy(packed);
        case 3 -> readAll(new LZ4FrameInputStream(packed.newInput()));
        default ->
            readAll(
                new ZstdInputStreamNoFinalizer(packed.newInput(), RecyclingBufferPool.INSTANCE));
      };
    } catch (ApiException tooLarge) {
      throw tooLarge;
    } catch (IOException | RuntimeException e) {
      // The libraries report some damage unchecked.
      throw KafkaBatch.malformed("The batch's records are not " + NAMES.get(codec) + " data.");
    }
  }

  private static ByteString readAll(InputStream unpacking) throws IOException {
    try (unpacking) {
      byte[] plain = unpacking.readNBytes(LIMIT + 1);
      checkSize(plain.length);
      return UnsafeByteOperations.unsafeWrap(plain);
    }
  }

  /** Not through SnappyInputStream, which allocates whatever size a block claims. */
  private static ByteString snappy(ByteString packed) throws IOException {
    var plain = new ByteArrayOutputStream();
    if (packed.startsWith(SNAPPY_MAGIC)) {
      for (int next = SNAPPY_HEADER_BYTES; next < packed.size(); ) {
        int start = next + Integer.BYTES;
        next = start + packed.substring(next, start).asReadOnlyByteBuffer().getInt();
        addSnappyBlock(packed.substring(start, next).toByteArray(), plain);
      }
    } else {
      addSnappyBlock(packed.toByteArray(), plain);
    }
    return UnsafeByteOperations.unsafeWrap(plain.toByteArray());
  }

  private static void addSnappyBlock(byte[] block, ByteArrayOutputStream plain) throws IOException {
    checkSize(plain.size() + Integer.toUnsignedLong(Snappy.uncompressedLength(block)));
    plain.writeBytes(Snappy.uncompress(block));
  }

  private static void checkSize(long bytes) {
    if (bytes > LIMIT) {
      throw KafkaBatch.tooLarge("The batch is at least " + bytes + " bytes decompressed", LIMIT);
    }
  }
}
