package dev.lockstep.lab.kafka;

import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Batches with any codec, nulls, headers and timestamps that are out of order. */
final class RandomBatches {
  static final long FIRST_TIMESTAMP = 1_700_000_000_000L;
  static final int TIMESTAMPS = 1000;

  private RandomBatches() {}

  static MemoryRecords plain(Conversation talk) {
    return MemoryRecords.withRecords(codec(talk), records(talk.random, 1 + talk.random.nextInt(5)));
  }

  static MemoryRecords idempotent(
      Conversation talk, long producerId, int epoch, int sequence, int count) {
    return MemoryRecords.withIdempotentRecords(
        codec(talk), producerId, (short) epoch, sequence, records(talk.random, count));
  }

  /** Older versions know no Zstandard, which has steps of its own. */
  static Compression codec(Conversation talk) {
    return Compression.of(
            talk.anyOf(
                List.of(
                    CompressionType.NONE,
                    CompressionType.GZIP,
                    CompressionType.SNAPPY,
                    CompressionType.LZ4)))
        .build();
  }

  static SimpleRecord[] records(Random random, int count) {
    return Stream.generate(
            () ->
                new SimpleRecord(
                    FIRST_TIMESTAMP + random.nextInt(TIMESTAMPS),
                    bytesOrNull(random),
                    bytesOrNull(random),
                    headers(random)))
        .limit(count)
        .toArray(SimpleRecord[]::new);
  }

  private static Header[] headers(Random random) {
    return Stream.generate(() -> new RecordHeader("h" + random.nextInt(2), bytesOrNull(random)))
        .limit(random.nextInt(3))
        .toArray(Header[]::new);
  }

  private static byte[] bytesOrNull(Random random) {
    var bytes = new byte[random.nextInt(3) * 20];
    random.nextBytes(bytes);
    return random.nextInt(4) == 0 ? null : bytes;
  }
}
