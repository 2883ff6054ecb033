package dev.lockstep.client.producer;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.Batches;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Records for one partition that succeed or fail together. It is filled under its {@link
 * BatchQueue}'s lock, then belongs to the {@link Sender}, and last to the callback thread.
 */
final class ProducerBatch {
  private final TopicPartition partition;
  private final dev.lockstep.api.v1.Compression compression;
  private final long createdNanos = System.nanoTime();
  private final List<SendCallback> callbacks = new ArrayList<>();
  private final BitSet keyless = new BitSet();
  private final ChunkPool pool;
  private final List<byte[]> chunks = new ArrayList<>();
  private @Nullable RecordListWriter records = new RecordListWriter(this::takeChunk);
  private @Nullable EncodedBatch encoded;
  private @Nullable WriteException keylessFailure;
  private int reservedBytes;
  private boolean everInDoubt;

  ProducerBatch(
      TopicPartition partition, dev.lockstep.api.v1.Compression compression, ChunkPool pool) {
    this.partition = partition;
    this.compression = compression;
    this.pool = pool;
  }

  private byte[] takeChunk() {
    byte[] chunk = pool.take();
    chunks.add(chunk);
    return chunk;
  }

  /**
   * Once it is compressed, or acknowledged: gRPC has then copied every attempt, and none follows.
   */
  synchronized void giveBackChunks() {
    pool.giveBack(chunks);
    chunks.clear();
  }

  boolean hasRoom(int recordSize, int maxBytes) {
    return callbacks.size() < Limits.MAX_RECORDS_PER_BATCH
        && Objects.requireNonNull(records).size() + RecordListWriter.framed(recordSize) <= maxBytes;
  }

  void add(ProducerRecord record, int size, int reserved, SendCallback callback) {
    Objects.requireNonNull(records).write(record, size);
    if (record.key() == null) {
      keyless.set(callbacks.size());
    }
    callbacks.add(callback);
    reservedBytes += reserved;
  }

  /** Compresses at the first call, after which nothing can be added. Retries send these bytes. */
  synchronized EncodedBatch encode() {
    if (encoded == null) {
      encoded =
          Batches.encode(
              Objects.requireNonNull(records).toByteString(), callbacks.size(), compression);
      records = null;
      if (encoded.getCompression() != dev.lockstep.api.v1.Compression.COMPRESSION_NONE) {
        giveBackChunks();
      }
    }
    return encoded;
  }

  /** Whether it holds records both with and without keys. */
  boolean isMixed() {
    return keylessFailure == null && !keyless.isEmpty() && keyless.cardinality() < callbacks.size();
  }

  /**
   * Takes out the records without keys, so that the rest can go under a new sequence. They fail
   * when the others complete, to keep the order. Sorting records into separate batches from the
   * start would cost every ordinary topic with mixed records its batching.
   */
  synchronized void dropKeyless(LockstepException cause) {
    var kept = RecordList.newBuilder();
    try {
      RecordList.parseFrom(Batches.decompress(encode())).getRecordsList().stream()
          .filter(Record::hasKey)
          .forEach(kept::addRecords);
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException("A batch cannot read its own records.", e);
    }
    encoded = Batches.encode(kept.build().toByteString(), kept.getRecordsCount(), compression);
    keylessFailure = failureFrom(cause);
  }

  long ageNanos(long now) {
    return now - createdNanos;
  }

  int reservedBytes() {
    return reservedBytes;
  }

  /** From now on, no failure of this batch claims that it was not written. */
  void markInDoubt() {
    everInDoubt = true;
  }

  void acknowledge(long baseOffset) {
    long offset = baseOffset;
    for (int i = 0; i < callbacks.size(); i++) {
      if (keylessFailure != null && keyless.get(i)) {
        CallbackExecutor.call(callbacks.get(i), null, keylessFailure);
      } else {
        CallbackExecutor.call(
            callbacks.get(i), new Acknowledgement(partition.partition(), offset++), null);
      }
    }
  }

  WriteException failureFrom(LockstepException cause) {
    String outcome = everInDoubt ? "may or may not have been written" : "was not written";
    return new WriteException(
        cause.reason(),
        everInDoubt ? Outcome.UNKNOWN : Outcome.NOT_WRITTEN,
        "The record %s to %s. %s".formatted(outcome, partition, cause.getMessage()));
  }

  void fail(WriteException failure) {
    for (int i = 0; i < callbacks.size(); i++) {
      CallbackExecutor.call(
          callbacks.get(i),
          null,
          keylessFailure != null && keyless.get(i) ? keylessFailure : failure);
    }
  }
}
