package dev.lockstep.server.api;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;

import com.google.protobuf.CodedOutputStream;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.raft.Replica;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.partition.StoredRecords;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Reads from this node's replicas. Records never pass through Raft on their way out. */
final class Reads {
  private static final Duration CATCH_UP_WAIT = Duration.ofSeconds(1);

  private final Routing routing;
  private final Executor pool;

  /** The pool's threads wait for the disk. */
  Reads(Routing routing, Executor pool) {
    this.routing = routing;
    this.pool = pool;
  }

  static Partition partitionOf(Position position, ClusterMetadata metadata) {
    return new Partition(
        metadata.topic(position.getTopic(), position.getTopicId()), position.getPartition());
  }

  static int maxBytes(int requested) {
    if (requested < 0) {
      throw Errors.invalid("max_bytes cannot be negative.");
    }
    return requested == 0
        ? Limits.DEFAULT_FETCH_BYTES
        : Math.min(requested, Limits.MAX_FETCH_BYTES);
  }

  static LogReader reader(Replica replica) {
    return ((PartitionLog) replica.state()).reader();
  }

  /** This node's replica, in any role or only as the leader. */
  Replica replica(Partition partition, boolean anyRole) {
    if (!anyRole) {
      return routing.leading(partition);
    }
    return routing
        .replica(partition)
        .orElseThrow(
            () ->
                partition.members().stream().anyMatch(routing::isSelf)
                    ? new ApiException(
                        REASON_NODE_UNAVAILABLE,
                        "The replica of " + partition.name() + " is not open on this node.")
                    : routing.notLeader(partition));
  }

  CompletableFuture<FetchResponse> fetch(Partition partition, FetchRequest request) {
    int maxBytes = maxBytes(request.getMaxBytes());
    Duration wait =
        Duration.ofMillis(Math.min(request.getMaxWaitMs(), Limits.MAX_FETCH_WAIT_MILLIS));
    boolean anyRole = !request.getReplica().isEmpty();
    Replica replica = replica(partition, anyRole);
    Position position = request.getPosition();
    long offset = position.hasOffset() ? position.getOffset() : reader(replica).startOffset();
    return checkNotBeyondEnd(partition, replica, offset)
        .thenCompose(
            checked ->
                replica
                    .changed()
                    .await(
                        () ->
                            offset < reader(replica).endOffset()
                                || replica.isClosed()
                                || !(anyRole || replica.leadership().isReady()),
                        wait))
        .thenApplyAsync(
            waited ->
                read(
                    partition,
                    reader(replica(partition, anyRole)),
                    offset,
                    maxBytes,
                    request.getEncoded()),
            pool);
  }

  /**
   * Fails only if the offset is beyond the partition's end. A replica that is behind just waits.
   */
  CompletableFuture<Void> checkNotBeyondEnd(Partition partition, Replica replica, long offset) {
    if (offset <= reader(replica).endOffset()) {
      return CompletableFuture.completedFuture(null);
    }
    return routing
        .readIndex(partition)
        .thenCompose(index -> replica.awaitApplied(index, CATCH_UP_WAIT))
        .exceptionally(noLeader -> false)
        .thenAccept(
            current -> {
              LogReader reader = reader(replica);
              if (current && offset > reader.endOffset()) {
                throw outOfRange(partition, offset, reader);
              }
            });
  }

  /** May wait for the disk. */
  static FetchResponse read(
      Partition partition, LogReader reader, long offset, int maxBytes, boolean encoded) {
    if (offset < reader.startOffset()) {
      throw outOfRange(partition, offset, reader);
    }
    FetchResponse.Builder response =
        FetchResponse.newBuilder()
            .setStartOffset(reader.startOffset())
            .setEndOffset(reader.endOffset())
            .setNextOffset(offset);
    List<StoredBatch> batches = reader.read(offset, maxBytes);
    if (!encoded) {
      addRecords(batches, maxBytes, response);
    } else if (!batches.isEmpty()) {
      StoredBatch last = batches.get(batches.size() - 1);
      response
          .addAllBatches(batches)
          .setNextOffset(last.getBaseOffset() + last.getBatch().getRecordCount());
    }
    return response.build();
  }

  /**
   * Decompressed, a batch may be larger than any response, so this can stop in the middle of one.
   */
  private static void addRecords(
      List<StoredBatch> batches, int maxBytes, FetchResponse.Builder response) {
    int bytes = 0;
    for (StoredBatch batch : batches) {
      for (Record record : StoredRecords.decode(batch)) {
        if (record.getOffset() >= response.getNextOffset()) {
          bytes += CodedOutputStream.computeMessageSize(FetchResponse.RECORDS_FIELD_NUMBER, record);
          if (bytes > maxBytes && response.getRecordsCount() > 0) {
            return;
          }
          response.addRecords(record).setNextOffset(record.getOffset() + 1);
        }
      }
    }
  }

  CompletableFuture<Long> offset(Partition partition, GetOffsetRequest request) {
    Replica replica = routing.leading(partition);
    return replica
        .leadership()
        .readIndex()
        .thenCompose(index -> replica.awaitApplied(index, CATCH_UP_WAIT))
        .thenApplyAsync(
            current -> {
              if (!current) {
                throw routing.notLeader(partition);
              }
              LogReader reader = reader(replica);
              return switch (request.getKind()) {
                case OFFSET_KIND_EARLIEST -> reader.startOffset();
                case OFFSET_KIND_TIME -> reader.offsetAt(request.getTimestampMs());
                default -> reader.endOffset();
              };
            },
            pool);
  }

  private static ApiException outOfRange(Partition partition, long offset, LogReader reader) {
    String message =
        "Cannot read %s at offset %s: the valid offsets are %s to %s."
            .formatted(partition.name(), offset, reader.startOffset(), reader.endOffset());
    return new ApiException(
        ApiException.describe(REASON_OFFSET_OUT_OF_RANGE, message)
            .setStartOffset(reader.startOffset())
            .setEndOffset(reader.endOffset())
            .build());
  }
}
