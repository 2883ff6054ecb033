package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_RESTORE_UNFINISHED;

import com.google.common.annotations.VisibleForTesting;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.GetOffsetResponse;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.server.cluster.LeaderClient;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.partition.CutReader;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.partition.PageSource;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.replica.BatchLease;
import dev.lockstep.statemachine.store.DamagedStateException;
import dev.lockstep.statemachine.store.StateClosedException;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Reads from this node's replicas. Records never pass through Raft on their way out.
 *
 * @param pool whose threads wait for the disk
 */
record PartitionReader(
    Routing routing, LeaderClient leaderClient, Backlogs backlogs, Executor pool) {
  private static final Duration CATCH_UP_WAIT = Duration.ofSeconds(1);

  /** A look-up does this much of an index's building itself, which covers any ordinary lag. */
  private static final long LOOK_UP_INDEX_BYTES = 16 << 20;

  static Partition partitionOf(Position position, ClusterMetadata metadata) {
    return new Partition(
        metadata.topic(position.getTopic(), position.getTopicId()), position.getPartition());
  }

  /** Whether a read would move the position on, or fail. */
  static boolean canAdvance(Replica replica, Position position, Isolation isolation) {
    LogHead head = logOf(replica).head();
    if (LogReader.hasVoided(head, position)) {
      return true;
    }
    long end = LogReader.endOffset(head, isolation);
    return position.hasOffset()
        ? position.getOffset() < end && LogReader.hasReached(head, position.getCursor())
        : head.getStartOffset() < end;
  }

  /** This node's replica, in any role or only as the leader. */
  Replica replica(Partition partition, boolean anyRole) {
    TopicChecks.notRestoring(partition.topic());
    if (!anyRole) {
      return routing.serving(partition);
    }
    routing.checkSound(partition, REASON_NODE_UNAVAILABLE);
    return routing
        .replica(partition)
        .orElseThrow(
            () ->
                partition.members().stream().anyMatch(routing::isSelf)
                    ? new ApiException(
                        REASON_NODE_UNAVAILABLE,
                        "The replica of %s is not open on node %s, which may still be starting."
                            .formatted(partition.name(), MemberIds.nameOf(routing.self())))
                    : routing.notLeader(partition));
  }

  /** The options must be checked. */
  CompletableFuture<Page> fetch(
      Partition partition, Fetch fetch, ReadOptions options, Caller caller) {
    boolean anyRole = !fetch.replica().isEmpty();
    Position position = fetch.position();
    if (!fetch.cutId().isEmpty()) {
      if (!options.encoded()) {
        throw ApiErrors.invalid("A cut is read as stored batches. Set encoded.");
      }
      Function<PartitionLog, Page> read =
          log -> Page.of(CutReader.read(log, fetch.cutId(), position, options.maxBytes()));
      return CompletableFuture.supplyAsync(() -> reading(partition, anyRole, read), pool);
    }
    Replica replica = replica(partition, anyRole);
    checkRestored(partition, logOf(replica).head());
    Duration wait = Duration.ofMillis(Math.min(fetch.maxWaitMs(), Limits.MAX_FETCH_WAIT_MILLIS));
    BooleanSupplier answerable =
        () ->
            canAdvance(replica, position, options.isolation())
                || replica.isClosed()
                || !(anyRole || replica.leadership().isReady());
    Supplier<Page> read =
        () -> read(partition, anyRole, position, options, caller, BatchLease.COPYING);
    return checkNotBeyondEnd(partition, replica, position)
        .thenCompose(checked -> replica.changed().await(answerable, wait))
        .thenCompose(
            waited ->
                backlogs.inTurn(
                    partition.id(),
                    position.getOffset(),
                    () -> CompletableFuture.supplyAsync(read, pool)));
  }

  /**
   * Fails only if the position is beyond what the partition has. A replica that is behind just
   * waits.
   */
  CompletableFuture<Void> checkNotBeyondEnd(
      Partition partition, Replica replica, Position position) {
    if (isWithin(logOf(replica).head(), position)) {
      return CompletableFuture.completedFuture(null);
    }
    return leaderClient
        .readIndex(partition)
        .thenCompose(index -> replica.awaitApplied(index, CATCH_UP_WAIT))
        .exceptionally(noLeader -> false)
        .thenAccept(
            current -> {
              LogHead head = logOf(replica).head();
              checkRestored(partition, head);
              if (LogReader.hasVoided(head, position)) {
                throw PageReader.recovered(partition);
              }
              if (current && position.getOffset() > head.getEndOffset()) {
                throw PageReader.outOfRange(
                    partition, position.getOffset(), head.getStartOffset(), head.getEndOffset());
              }
              if (current && !isWithin(head, position)) {
                throw ApiErrors.invalid("The cursor did not come from " + partition.name() + ".");
              }
            });
  }

  private static boolean isWithin(LogHead head, Position position) {
    return !position.hasOffset()
        || (position.getOffset() <= head.getEndOffset()
            && LogReader.hasReached(head, position.getCursor()));
  }

  /** May wait for the disk. The lease must outlive the page's use. */
  Page read(
      Partition partition,
      boolean anyRole,
      Position position,
      ReadOptions options,
      Caller caller,
      BatchLease lease) {
    return reading(
        partition,
        anyRole,
        log -> {
          try (PageSource reader =
              position.hasOffset()
                  ? log.pageSource(
                      position.getOffset(), options.isolation(), PageReader.takesKafka(options))
                  : log.reader(options.isolation())) {
            return PageReader.read(partition, reader, position, options, caller, lease);
          }
        });
  }

  CompletableFuture<GetOffsetResponse> offset(
      Partition partition, GetOffsetRequest request, Caller caller) {
    return readCurrent(
        partition,
        log -> {
          try (LogReader reader = log.reader(request.getIsolation())) {
            long offset =
                switch (request.getKind()) {
                  case OFFSET_KIND_EARLIEST -> reader.startOffset();
                  case OFFSET_KIND_TIME -> reader.offsetAt(request.getTimestampMs());
                  default -> reader.endOffset();
                };
            boolean earliest = request.getKind() == OffsetKind.OFFSET_KIND_EARLIEST;
            GetOffsetResponse.Builder response =
                GetOffsetResponse.newBuilder()
                    .setOffset(offset)
                    .setCursor(reader.cursorAt(earliest ? 0 : offset));
            PageReader.blockingTransaction(reader, offset, caller)
                .ifPresent(response::setBlockingTransaction);
            return response.build();
          }
        });
  }

  CompletableFuture<Optional<Record>> latest(Partition partition, ByteString key) {
    return partition
        .configure(routing.serving(partition))
        .handle((done, failure) -> null)
        .thenCompose(configured -> readCurrent(partition, log -> latest(partition, log, key)));
  }

  @VisibleForTesting
  static Optional<Record> latest(Partition partition, PartitionLog log, ByteString key) {
    LogHead covered = log.head();
    for (boolean indexed = false; ; indexed = true) {
      try (LogReader reader = log.reader(Isolation.ISOLATION_COMMITTED)) {
        if (reader.searchableOffset() >= covered.getEndOffset()) {
          Optional<Record> found = reader.latest(key);
          if (found.isPresent() || reader.startOffset() <= covered.getStartOffset()) {
            return found;
          }
          // Its record may have been trimmed since, and replaced by one that is not searchable yet.
          covered = reader.head();
        }
      }
      if (indexed) {
        throw new ApiException(
            REASON_NODE_UNAVAILABLE,
            "The key index of " + partition.name() + " is still being built. Retry.");
      }
      log.index().prepareSearch(LOOK_UP_INDEX_BYTES);
    }
  }

  /** Reads at the leader, once a majority has confirmed that it still is. */
  <T> CompletableFuture<T> readCurrent(Partition partition, Function<PartitionLog, T> read) {
    return routing
        .current(partition)
        .thenApplyAsync(replica -> reading(partition, /* anyRole= */ false, read), pool);
  }

  /** May wait for the disk. */
  <T> T reading(Partition partition, boolean anyRole, Function<PartitionLog, T> read) {
    Replica replica = replica(partition, anyRole);
    checkRestored(partition, logOf(replica).head());
    T result;
    try {
      result = read.apply(logOf(replica));
    } catch (DamagedStateException e) {
      if (!replica.isClosed()) {
        routing.health().report(partition.id(), e);
        routing.checkSound(partition, anyRole ? REASON_NODE_UNAVAILABLE : REASON_NO_LEADER);
      }
      throw new StateClosedException();
    }
    // Another state is merged in only after the replica has closed, and this read may have met it.
    if (replica.isClosed()) {
      throw new StateClosedException();
    }
    return result;
  }

  /** A part of the records would pass for all of them. */
  private static void checkRestored(Partition partition, LogHead head) {
    long wanted = head.getRestoreSource().getEndOffset();
    if (head.getEndOffset() < wanted) {
      throw new ApiException(
          REASON_RESTORE_UNFINISHED,
          "Cannot read %s: a restore has filled it up to offset %s of %s. Wait for it, or run it again if it has stopped."
              .formatted(partition.name(), head.getEndOffset(), wanted));
    }
  }

  private static PartitionLog logOf(Replica replica) {
    return replica.partitionLog().orElseThrow();
  }
}
