package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import com.google.common.collect.Comparators;
import com.google.common.primitives.Ints;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.server.broker.MultiFetch.Result;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.security.ByteRate;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/**
 * Carries out one {@link MultiFetch} on this node's replicas. Its steps follow each other, on any
 * thread.
 */
final class DelayedFetch {
  /** Each reading thread may overshoot the budget by this much. */
  private static final int MAX_BYTES = 8 << 20;

  private final Session session;
  private final MultiFetch fetch;
  private final PartitionReader reader;
  private final BacklogReader backlog;
  private final Routing routing;
  private final ByteBudget memory;
  private final AnswerLease lease = new AnswerLease();
  private final Result[] results;
  private final List<Source> sources = new ArrayList<>();
  private volatile boolean urgent;

  /** Whether the partitions in which the reader is behind are left out, to give way to writers. */
  private volatile boolean givingWay;

  private record Source(
      int index,
      Partition partition,
      Replica replica,
      boolean anyRole,
      Optional<String> preferredReplica) {}

  DelayedFetch(Session session, MultiFetch fetch, PartitionReader reader, BacklogReader backlog) {
    this.session = session;
    this.fetch = fetch;
    this.reader = reader;
    this.backlog = backlog;
    routing = reader.routing();
    memory = session.quota().memory().fetched();

    results = new Result[fetch.parts().size()];
  }

  CompletableFuture<Charged<List<Result>>> run(ClusterMetadata metadata) {
    for (int index = 0; index < results.length; index++) {
      try {
        sources.add(locate(index, metadata));
      } catch (ApiException refusal) {
        refuse(index, refusal);
      }
    }
    return CompletableFuture.allOf(
            sources.stream().map(this::checkRange).toArray(CompletableFuture[]::new))
        .thenCompose(checked -> awaitEnough())
        .thenAccept(enough -> givingWay = givingWay && enough && !backlog.pause().isZero())
        .thenCompose(waited -> awaitRoom())
        .thenApplyAsync(room -> readAll(), reader.pool());
  }

  private Source locate(int index, ClusterMetadata metadata) {
    Position position = positionOf(index);
    session.caller().require(RIGHT_READ, RESOURCE_KIND_TOPIC, position.getTopic());
    Partition partition = PartitionReader.partitionOf(position, metadata);
    TopicChecks.notInternal(partition.topic());
    // Without a leader in reach, a follower would keep its reader waiting for good.
    boolean anyRole = isInRack(routing.self(), metadata) && routing.leaderOf(partition).isPresent();
    Replica replica = reader.replica(partition, anyRole);
    // A client believes only the leader that its offset is out of range.
    boolean trimmed =
        position.getOffset() < replica.partitionLog().orElseThrow().head().getStartOffset();
    Optional<String> preferredReplica =
        anyRole || trimmed || fetch.rack().isEmpty()
            ? Optional.empty()
            : replica.leadership().followersInSync().stream()
                .filter(member -> isInRack(member, metadata) && routing.isUp(member))
                .findFirst()
                .map(MemberIds::nameOf);
    urgent |= preferredReplica.isPresent();
    return new Source(index, partition, replica, anyRole, preferredReplica);
  }

  private boolean isInRack(String member, ClusterMetadata metadata) {
    return !fetch.rack().isEmpty() && fetch.rack().equals(metadata.rackOf(member));
  }

  private CompletableFuture<?> checkRange(Source source) {
    return reader
        .checkNotBeyondEnd(source.partition(), source.replica(), positionOf(source.index()))
        .exceptionally(
            failure -> {
              refuse(source.index(), failure);
              return null;
            });
  }

  private void refuse(int index, Throwable failure) {
    results[index] = new MultiFetch.Refused(session.auditIfDenied(ApiErrors.of(failure)));
    urgent = true;
  }

  /** Gives false if the time is up. The answer then has whatever there is, backlogs included. */
  private CompletableFuture<Boolean> awaitEnough() {
    if (sources.isEmpty() || fetch.maxWaitMs() <= 0 || fetch.minBytes() <= 0) {
      return CompletableFuture.completedFuture(false);
    }
    Duration pause = backlog.pause();
    givingWay = !pause.isZero() && sources.stream().anyMatch(this::isBehind);
    if (urgent || sources.stream().anyMatch(this::endsWait)) {
      return CompletableFuture.completedFuture(true);
    }
    var enough = new CompletableFuture<Boolean>();
    for (Source source : sources) {
      Runnable check =
          () -> {
            if (!enough.isDone() && endsWait(source)) {
              enough.complete(true);
            }
          };
      source.replica().changed().listen(check);
      Futures.onDone(enough, (done, failure) -> source.replica().changed().forget(check));
      check.run();
    }
    Duration wait = Duration.ofMillis(Math.min(fetch.maxWaitMs(), Limits.MAX_FETCH_WAIT_MILLIS));
    return Scheduler.completeOnTimeout(
        enough, false, givingWay ? Comparators.min(wait, pause) : wait);
  }

  private boolean endsWait(Source source) {
    return source.replica().isClosed()
        || !(source.anyRole() || source.replica().leadership().isReady())
        || (canAdvance(source) && (fetch.minBytes() == 1 || estimatedBytes() >= fetch.minBytes()));
  }

  /** By the average size of a record, which needs no read. */
  private double estimatedBytes() {
    double bytes = 0;
    for (Source source : sources) {
      LogHead head = headOf(source);
      long records =
          LogReader.endOffset(head, fetch.isolation()) - positionOf(source.index()).getOffset();
      bytes +=
          (double) Math.max(0, records)
              * head.getSums().getBytes()
              / Math.max(1, head.getSums().getRecords());
    }
    return bytes;
  }

  /** The protocol has no way to say "overloaded". Without room, the answer is late and empty. */
  private CompletableFuture<Boolean> awaitRoom() {
    if (memory.hasRoom()) {
      return CompletableFuture.completedFuture(true);
    }
    var room = new CompletableFuture<Boolean>();
    Runnable opened = () -> room.complete(true);
    memory.whenRoom(opened);
    Futures.onDone(room, (done, failure) -> memory.forget(opened));
    return Scheduler.completeOnTimeout(room, false, Duration.ofSeconds(1));
  }

  private Charged<List<Result>> readAll() {
    ByteRate rate = Throttling.ofFetch(session);
    int limit =
        memory.hasRoom() ? rate.cap(Ints.constrainToRange(fetch.maxBytes(), 1, MAX_BYTES)) : 0;
    int bytes = 0;
    for (Source source : sources) {
      try {
        if (results[source.index()] == null) {
          MultiFetch.Read read = read(source, limit - bytes, /* first= */ bytes == 0);
          bytes += read.page().batches().isEmpty() ? 0 : read.page().sizeBytes();
          results[source.index()] = read;
        }
      } catch (RuntimeException e) {
        refuse(source.index(), e);
      }
    }
    int charged = bytes;
    memory.charge(charged);
    rate.charge(charged);
    return new Charged<>(
        List.of(results),
        () -> {
          lease.close();
          memory.release(charged);
        });
  }

  private MultiFetch.Read read(Source source, int room, boolean first) {
    MultiFetch.Part part = fetch.parts().get(source.index());
    // The right may have been taken away during the wait, and the lead lost.
    session.caller().requireAnyRule();
    session.caller().require(RIGHT_READ, RESOURCE_KIND_TOPIC, part.position().getTopic());
    var unused = reader.replica(source.partition(), source.anyRole());
    Page page = null;
    if (room > 0
        && source.preferredReplica().isEmpty()
        && canAdvance(source)
        && (first || nextBatchFits(source, room))) {
      var options =
          new ReadOptions(
              Math.max(1, Math.min(room, part.maxBytes())),
              /* encoded= */ true,
              fetch.isolation(),
              /* knowsKafka= */ true);
      page =
          reader.read(
              source.partition(),
              source.anyRole(),
              part.position(),
              options.checked(),
              session.caller(),
              lease);
    }
    LogHead head = headOf(source);
    if (page == null || (!first && page.sizeBytes() > room)) {
      page =
          new Page(
              List.of(),
              List.of(),
              head.getStartOffset(),
              part.position().getOffset(),
              LogReader.endOffset(head, fetch.isolation()),
              Optional.empty(),
              Optional.empty(),
              OptionalLong.empty());
    } else if (backlog.note(source.partition().id(), page)) {
      givingWay = !backlog.pause().isZero();
    }
    return new MultiFetch.Read(
        page,
        head.getEndOffset(),
        LogReader.endOffset(head, Isolation.ISOLATION_COMMITTED),
        source.replica().state().progress().getTerm(),
        source.preferredReplica());
  }

  /** Asks its row, or the end of each full answer would read a batch of every other partition. */
  private boolean nextBatchFits(Source source, int room) {
    long offset = positionOf(source.index()).getOffset();
    return room > Limits.MAX_BATCH_BYTES
        || reader.reading(
            source.partition(),
            source.anyRole(),
            log -> {
              try (LogReader records = log.reader(fetch.isolation())) {
                return records.storedBytesAt(offset) <= room;
              }
            });
  }

  private boolean canAdvance(Source source) {
    return !(givingWay && isBehind(source))
        && PartitionReader.canAdvance(
            source.replica(), positionOf(source.index()), fetch.isolation());
  }

  private boolean isBehind(Source source) {
    return backlog.isBehind(source.partition().id(), positionOf(source.index()).getOffset());
  }

  private static LogHead headOf(Source source) {
    return source.replica().partitionLog().orElseThrow().head();
  }

  private Position positionOf(int index) {
    return fetch.parts().get(index).position();
  }
}
