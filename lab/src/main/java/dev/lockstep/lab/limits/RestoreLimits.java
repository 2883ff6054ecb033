package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Compression.COMPRESSION_LZ4;
import static dev.lockstep.api.v1.Compression.COMPRESSION_NONE;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.api.v1.BeginRestoreRequest;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RestoreBatchesRequest;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.RestoreSource;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.wire.Limits;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What one {@code RestoreBatches} holds. Each round fills two partitions, up to the last offset.
 */
final class RestoreLimits implements Limit {
  private static final String TOPIC = "restored";
  private static final int BATCHES = Limits.MAX_BATCHES_PER_RESTORE;
  private static final int BYTES = Limits.MAX_RESTORE_BYTES;
  private static final int DECOMPRESSED = Limits.MAX_UNCOMPRESSED_BATCH_BYTES;
  private static final int SOURCE_ID = Limits.MAX_RESTORE_SOURCE_ID_LENGTH;

  private final LimitCluster cluster;
  private final Map<Integer, List<Record>> written = new HashMap<>();

  RestoreLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    cluster.grpc.call(
        RestoreGrpc.getBeginRestoreMethod(),
        BeginRestoreRequest.newBuilder().setTopic(Topics.creation(TOPIC, 2 * ROUNDS, 3)).build());
  }

  @Override
  public void write(int round) {
    store(recordsOf(BYTES, BATCHES), COMPRESSION_NONE);
    store(recordsOf(DECOMPRESSED, 3), COMPRESSION_LZ4);
  }

  @Override
  public void exceed() {
    expectRefusal(
        requestOf(recordsOf(BYTES, BATCHES + 1), COMPRESSION_NONE), REASON_TOO_LARGE, BATCHES);
    expectRefusal(
        requestOf(recordsOf(BYTES + 1, BATCHES), COMPRESSION_NONE), REASON_TOO_LARGE, BYTES);
    expectRefusal(
        requestOf(recordsOf(DECOMPRESSED + 1, 3), COMPRESSION_LZ4), REASON_TOO_LARGE, DECOMPRESSED);
    RestoreBatchesRequest.Builder small = requestOf(List.of(Sizes.recordWith(1)), COMPRESSION_NONE);
    RestoreSource source = small.getSource();
    expectRefusal(
        small.setSource(source.toBuilder().setId(source.getId() + "x")),
        REASON_TOO_LARGE,
        SOURCE_ID);
    expectRefusal(
        small.setSource(source.toBuilder().setEndOffset(source.getEndOffset() + 1)),
        REASON_INVALID_REQUEST,
        "2^60");
  }

  private void expectRefusal(RestoreBatchesRequest.Builder request, Reason reason, Object limit) {
    cluster.grpc.expectRefusal(
        RestoreGrpc.getRestoreBatchesMethod(), request.build(), reason, limit);
  }

  @Override
  public void verify() {
    cluster.grpc.call(
        RestoreGrpc.getSetRestoringMethod(),
        SetRestoringRequest.newBuilder().setTopic(TOPIC).build());
    written.forEach(
        (number, records) -> {
          Position partition = Position.newBuilder().setTopic(TOPIC).setPartition(number).build();
          cluster.topics.expectStored(
              partition, Limits.MAX_RESTORED_OFFSET - records.size(), records);
          Record appended = Sizes.recordWith(1);
          long offset =
              cluster
                  .topics
                  .produce(Topics.writeTo(partition).addRecords(appended))
                  .getBaseOffset();
          cluster.topics.expectStored(partition, offset, List.of(appended));
        });
  }

  private void store(List<Record> records, Compression compression) {
    int partition = written.size();
    cluster.grpc.call(
        RestoreGrpc.getRestoreBatchesMethod(),
        requestOf(records, compression).setPartition(partition).build());
    written.put(partition, records);
  }

  private static List<Record> recordsOf(int bytes, int count) {
    return Sizes.listOf(bytes, count).getRecordsList();
  }

  /** Each record is a batch. */
  static RestoreBatchesRequest.Builder requestOf(List<Record> records, Compression compression) {
    long end = Limits.MAX_RESTORED_OFFSET;
    long start = end - records.size();
    var request =
        RestoreBatchesRequest.newBuilder().setTopic(TOPIC).setFromOffset(start).setNextOffset(end);
    request
        .getSourceBuilder()
        .setId(Sizes.name("source", SOURCE_ID))
        .setStartOffset(start)
        .setEndOffset(end);
    for (Record record : records) {
      long offset = start + request.getBatchesCount();
      request
          .addBatchesBuilder()
          .setBaseOffset(offset)
          .setAppendTimeMs(System.currentTimeMillis())
          .setBatch(Sizes.encode(List.of(record), compression));
    }
    return request;
  }
}
