package dev.lockstep.wire;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import com.google.common.collect.ImmutableList;
import com.google.common.io.LittleEndianDataInputStream;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;
import net.jpountz.lz4.LZ4Exception;
import net.jpountz.lz4.LZ4Factory;
import net.jpountz.lz4.LZ4FrameInputStream;
import net.jpountz.lz4.LZ4SafeDecompressor;
import net.jpountz.xxhash.XXHashFactory;
import org.xerial.snappy.Snappy;

/**
 * Unpacks the records of a Kafka batch, within the limit on a batch's size. It takes less than the
 * formats allow, since a batch that a consumer cannot unpack would stop it for good.
 */
final class KafkaCodecs {
  private static final int LIMIT = Limits.MAX_UNCOMPRESSED_BATCH_BYTES;
  private static final ImmutableList<String> NAMES =
      ImmutableList.of("none", "gzip", "snappy", "lz4", "zstd");

  private static final int GZIP_TRAILER_BYTES = 8;
  private static final ByteString LZ4_MAGIC = ByteString.fromHex("04224d18");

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
        case 1 -> gzip(packed);
        case 2 -> snappy(packed);
        case 3 -> lz4(packed);
        default ->
            readAll(
                new ZstdInputStreamNoFinalizer(packed.newInput(), RecyclingBufferPool.INSTANCE));
      };
    } catch (ApiException tooLarge) {
      throw tooLarge;
    } catch (IOException | RuntimeException e) {
      // The libraries report some damage unchecked.
      throw KafkaBatch.malformed(
          "The batch's records are not one stream of " + NAMES.get(codec) + " data.");
    }
  }

  private static ByteString readAll(InputStream unpacking) throws IOException {
    try (unpacking) {
      byte[] plain = unpacking.readNBytes(LIMIT + 1);
      checkSize(plain.length);
      return UnsafeByteOperations.unsafeWrap(plain);
    }
  }

  /**
   * One member. GZIPInputStream only passes over the header: it would go on to further members by
   * recursion, and many empty ones overflow the stack.
   */
  private static ByteString gzip(ByteString packed) throws IOException {
    InputStream input = packed.newInput();
    new GZIPInputStream(input).close();
    int trailerAt = packed.size() - GZIP_TRAILER_BYTES;
    int deflatedBytes = input.available() - GZIP_TRAILER_BYTES;
    var inflater = new Inflater(/* nowrap= */ true);
    var crc = new CRC32();
    try {
      ByteString plain =
          readAll(new CheckedInputStream(new InflaterInputStream(input, inflater, 8 << 10), crc));
      var trailer = new LittleEndianDataInputStream(packed.substring(trailerAt).newInput());
      require(
          inflater.getBytesRead() == deflatedBytes
              && trailer.readInt() == (int) crc.getValue()
              && trailer.readInt() == plain.size());
      return plain;
    } finally {
      inflater.end();
    }
  }

  /** One frame, which is all that Java's consumer reads. */
  private static ByteString lz4(ByteString packed) throws IOException {
    require(packed.startsWith(LZ4_MAGIC));
    InputStream input = packed.newInput();
    ByteString plain =
        readAll(
            new LZ4FrameInputStream(
                input,
                new NonEmptyLz4Blocks(),
                XXHashFactory.fastestInstance().hash32(),
                /* readSingleFrame= */ true));
    require(input.available() == 0);
    return plain;
  }

  /** Not through SnappyInputStream, which allocates whatever size a block claims. */
  private static ByteString snappy(ByteString packed) throws IOException {
    var plain = new ByteArrayOutputStream();
    if (packed.startsWith(SNAPPY_MAGIC)) {
      for (int next = SNAPPY_HEADER_BYTES; next < packed.size(); ) {
        int start = next + Integer.BYTES;
        next = start + packed.substring(next, start).asReadOnlyByteBuffer().getInt();
        SnappyBlocks.unpack(packed.substring(start, next).toByteArray(), plain);
      }
    } else {
      SnappyBlocks.unpack(packed.toByteArray(), plain);
    }
    return UnsafeByteOperations.unsafeWrap(plain.toByteArray());
  }

  private static void require(boolean wellFormed) throws IOException {
    if (!wellFormed) {
      throw new IOException("The compressed stream is malformed");
    }
  }

  private static void checkSize(long bytes) {
    if (bytes > LIMIT) {
      throw KafkaBatch.tooLarge("The batch is at least " + bytes + " bytes decompressed", LIMIT);
    }
  }

  /** Java's consumer takes a block that unpacks to nothing for the end of the batch. */
  private static final class NonEmptyLz4Blocks extends LZ4SafeDecompressor {
    private final LZ4SafeDecompressor blocks = LZ4Factory.fastestInstance().safeDecompressor();

    @Override
    public int decompress(byte[] from, int fromAt, int length, byte[] to, int toAt, int room) {
      return nonEmpty(blocks.decompress(from, fromAt, length, to, toAt, room));
    }

    @Override
    public int decompress(
        ByteBuffer from, int fromAt, int length, ByteBuffer to, int toAt, int room) {
      return nonEmpty(blocks.decompress(from, fromAt, length, to, toAt, room));
    }

    private static int nonEmpty(int bytes) {
      if (bytes == 0) {
        throw new LZ4Exception("A block is empty");
      }
      return bytes;
    }
  }

  /** A class of its own, so that the native library is loaded only once it is needed. */
  private static final class SnappyBlocks {
    /** The densest element makes 64 bytes of three. */
    private static final long MAX_RATIO = 22;

    static {
      // It loads the library and deletes the unpacked file, which a crash would leave behind.
      Snappy.cleanUp();
    }

    private SnappyBlocks() {}

    static void unpack(byte[] block, ByteArrayOutputStream plain) throws IOException {
      long claimed = Integer.toUnsignedLong(Snappy.uncompressedLength(block));
      require(claimed <= MAX_RATIO * block.length);
      checkSize(plain.size() + claimed);
      plain.writeBytes(Snappy.uncompress(block));
    }
  }
}
