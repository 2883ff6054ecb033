package dev.lockstep.lab.limits;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.lab.support.Io;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Limits;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.Records;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.common.utils.internals.ByteBufferOutputStream;

/** The size of one of Kafka's batches as native records, and its gzip members or LZ4 frames. */
final class KafkaBatchLimit implements Limit {
  private static final String TOPIC = "kafka-batch";
  private static final int BYTES = Limits.MAX_UNCOMPRESSED_BATCH_BYTES;

  private final LimitCluster cluster;
  private final Record timed =
      Record.newBuilder().setTimestampMs(System.currentTimeMillis()).build();
  private final List<Long> offsets = new ArrayList<>();
  private Position partition = Position.getDefaultInstance();

  KafkaBatchLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create(TOPIC), 0);
  }

  @Override
  public void write(int round) {
    offsets.add(KafkaWrites.produce(cluster, TOPIC, batchOf(BYTES)));
  }

  @Override
  public void exceed() {
    cluster.kafka.expectRefusal(
        TOPIC, requestOf(batchOf(BYTES + 1)), KafkaWrites.VERSION, Errors.MESSAGE_TOO_LARGE, BYTES);
    cluster.kafka.expectRefusal(
        TOPIC,
        requestOf(withSecondPart(Compression.gzip().build())),
        KafkaWrites.VERSION,
        Errors.INVALID_RECORD,
        "gzip");
    cluster.kafka.expectRefusal(
        TOPIC,
        requestOf(withSecondPart(Compression.lz4().build())),
        KafkaWrites.VERSION,
        Errors.INVALID_RECORD);
  }

  @Override
  public void verify() {
    List<Record> records =
        recordsOf(BYTES).stream()
            .map(record -> record.toBuilder().clearTimestampMs().build())
            .toList();
    offsets.forEach(offset -> cluster.topics.expectStored(partition, offset, records));
  }

  private List<Record> recordsOf(int bytes) {
    return Sizes.listOf(bytes, 3, timed).getRecordsList();
  }

  private MemoryRecords batchOf(int bytes) {
    return KafkaWrites.batchOf(recordsOf(bytes), Compression.gzip().build());
  }

  private static ProduceRequestData requestOf(MemoryRecords batch) {
    return KafkaWrites.request(TOPIC, Map.of(0, batch));
  }

  /** The second member or frame is empty, so the records stay as they are. */
  private MemoryRecords withSecondPart(Compression codec) {
    var bytes = new ByteArrayOutputStream();
    bytes.writeBytes(Utils.toArray(KafkaWrites.batchOf(recordsOf(1 << 10), codec).buffer()));
    bytes.writeBytes(Utils.toArray(nothingIn(codec)));
    ByteBuffer longer = ByteBuffer.wrap(bytes.toByteArray());
    int checked = DefaultRecordBatch.CRC_OFFSET + Integer.BYTES;
    longer.putInt(Records.SIZE_OFFSET, bytes.size() - Records.LOG_OVERHEAD);
    longer.putInt(
        DefaultRecordBatch.CRC_OFFSET,
        Batches.checksum(ByteString.copyFrom(longer.array()).substring(checked)));
    return MemoryRecords.readableRecords(longer);
  }

  private static ByteBuffer nothingIn(Compression codec) {
    var part = new ByteBufferOutputStream(64);
    Io.run(
        "compress nothing",
        () -> codec.wrapForOutput(part, RecordBatch.CURRENT_MAGIC_VALUE).close());
    return part.buffer().flip();
  }
}
