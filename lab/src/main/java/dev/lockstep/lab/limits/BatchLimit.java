package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Compression.COMPRESSION_LZ4;
import static dev.lockstep.api.v1.Compression.COMPRESSION_NONE;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.IntFunction;

/** A limit on what one {@code Produce} holds. */
final class BatchLimit implements Limit {
  private final LimitCluster cluster;
  private final int limit;
  private final IntFunction<List<Record>> recordsOfSize;
  private final Optional<Compression> compression;
  private final List<Long> offsets = new ArrayList<>();
  private Position partition = Position.getDefaultInstance();

  /** Without a compression, the records are sent as plain ones. */
  private BatchLimit(
      LimitCluster cluster,
      int limit,
      Optional<Compression> compression,
      IntFunction<List<Record>> recordsOfSize) {
    this.cluster = cluster;
    this.limit = limit;
    this.compression = compression;
    this.recordsOfSize = recordsOfSize;
  }

  static Limit recordBytes(LimitCluster cluster) {
    return new BatchLimit(
        cluster,
        Limits.MAX_RECORD_BYTES,
        Optional.of(COMPRESSION_LZ4),
        bytes -> List.of(Sizes.recordOf(bytes)));
  }

  static Limit headers(LimitCluster cluster) {
    return new BatchLimit(
        cluster,
        Limits.MAX_HEADERS_PER_RECORD,
        Optional.empty(),
        count -> List.of(withHeaders(count)));
  }

  static Limit storedBytes(LimitCluster cluster) {
    return new BatchLimit(
        cluster,
        Limits.MAX_BATCH_BYTES,
        Optional.of(COMPRESSION_NONE),
        bytes -> Sizes.listOf(bytes, 2).getRecordsList());
  }

  static Limit decompressedBytes(LimitCluster cluster) {
    return new BatchLimit(
        cluster,
        Limits.MAX_UNCOMPRESSED_BATCH_BYTES,
        Optional.of(COMPRESSION_LZ4),
        bytes -> Sizes.listOf(bytes, 3).getRecordsList());
  }

  static Limit records(LimitCluster cluster) {
    return new BatchLimit(
        cluster,
        Limits.MAX_RECORDS_PER_BATCH,
        Optional.of(COMPRESSION_NONE),
        count -> Collections.nCopies(count, Sizes.recordWith(1)));
  }

  /** The topic and the partition are two fields, and each record and each empty header is one. */
  static Limit fields(LimitCluster cluster) {
    return new BatchLimit(
        cluster,
        Limits.MAX_FIELDS_PER_REQUEST,
        Optional.empty(),
        fields -> {
          var records = new ArrayList<Record>();
          for (int left = fields - 2; left > 0; left -= 1 + Limits.MAX_HEADERS_PER_RECORD) {
            records.add(withHeaders(Math.min(left - 1, Limits.MAX_HEADERS_PER_RECORD)));
          }
          return records;
        });
  }

  private static Record withHeaders(int count) {
    return Record.newBuilder()
        .addAllHeaders(Collections.nCopies(count, Header.getDefaultInstance()))
        .build();
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create("batch-" + UUID.randomUUID()), 0);
  }

  @Override
  public void write(int round) {
    offsets.add(cluster.topics.produce(requestOfSize(limit)).getBaseOffset());
  }

  @Override
  public void exceed() {
    cluster.grpc.expectRefusal(
        LogGrpc.getProduceMethod(), requestOfSize(limit + 1).build(), REASON_TOO_LARGE, limit);
  }

  @Override
  public void verify() {
    offsets.forEach(
        offset -> cluster.topics.expectStored(partition, offset, recordsOfSize.apply(limit)));
  }

  private ProduceRequest.Builder requestOfSize(int size) {
    List<Record> records = recordsOfSize.apply(size);
    ProduceRequest.Builder request = Topics.writeTo(partition);
    return compression.isPresent()
        ? request.setEncoded(Sizes.encode(records, compression.get()))
        : request.addAllRecords(records);
  }
}
