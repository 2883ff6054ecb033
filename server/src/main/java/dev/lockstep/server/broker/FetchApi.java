package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.GetOffsetResponse;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.GetResponse;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.OpenRow;
import dev.lockstep.internal.state.ProducerRow;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.security.Authorizer;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.KeyPartitioner;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;
import java.util.function.Supplier;

/** Reads records, offsets and the latest record of a key. */
public final class FetchApi {
  /** Enough reads at once to keep a disk busy. */
  private static final int READ_THREADS = 8;

  private final Dispatcher calls;
  private final Router router;
  private final MetadataCache metadataCache;
  private final TrafficMetrics traffic;
  private final ExecutorService pool = Threads.pool("read", READ_THREADS);
  private final PartitionReader reader;
  private final Set<FetchStream> streams = ConcurrentHashMap.newKeySet();
  private final PeriodicTask ticker =
      new PeriodicTask("consume-ticker", Duration.ofMillis(500), this::tick);

  FetchApi(
      Dispatcher calls, Router router, Cluster cluster, TrafficMetrics traffic, Backlogs backlogs) {
    this.calls = calls;
    this.router = router;
    this.traffic = traffic;
    metadataCache = cluster.metadataCache();
    reader = new PartitionReader(cluster.routing(), cluster.leaderClient(), backlogs, pool);
    ticker.start();
  }

  public CompletableFuture<Charged<Page>> read(Session session, Fetch fetch, Relay<Page> relay) {
    return calls
        .longPoll(
            session,
            Permission.onTopic(RIGHT_READ, fetch.position().getTopic()),
            () ->
                Throttling.inTurn(
                    session, Throttling.ofFetch(session), 0, () -> route(session, fetch, relay)))
        .thenApply(
            page -> {
              Charged<Page> charged = charge(session, page, page.sizeBytes());
              traffic.sent(session, fetch.position().getTopic(), page);
              return charged;
            });
  }

  private CompletableFuture<Page> route(Session session, Fetch fetch, Relay<Page> relay) {
    // Also if it is forwarded: the node that counts it passes the request on as it is.
    ReadOptions options = fetch.options().checked().within(session.quota().fetchRate());
    if (fetch.position().equals(Position.getDefaultInstance()) || fetch.maxWaitMs() < 0) {
      throw ApiErrors.invalid("Give a position, and a max_wait_ms that is not negative.");
    }
    Function<ClusterMetadata, Partition> named =
        metadata -> PartitionReader.partitionOf(fetch.position(), metadata);
    return metadataCache
        .lookUp(fetch.replica().isEmpty() ? named : Router.withReplicaOn(fetch.replica(), named))
        .thenCompose(
            partition -> {
              Supplier<CompletableFuture<Page>> read =
                  () -> reader.fetch(partition, fetch, options, session.caller());
              return fetch.replica().isEmpty()
                  ? router.atLeader(partition, relay, read)
                  : router.atMember(partition.memberOn(fetch.replica()), partition, relay, read);
            });
  }

  private static <T> Charged<T> charge(Session session, T answer, int bytes) {
    ByteBudget fetched = session.quota().memory().fetched();
    if (!fetched.hasRoom()) {
      throw new ApiException(
          REASON_OVERLOADED, "Too many answers of this node are waiting to be read. Retry.");
    }
    fetched.charge(bytes);
    Throttling.ofFetch(session).charge(bytes);
    return new Charged<>(answer, () -> fetched.release(bytes));
  }

  /**
   * Follows partitions of this node from the positions on.
   *
   * @param anyRole whether a follower's replica will do
   * @throws ApiException if the stream is refused as a whole
   */
  public FetchStream openStream(
      Session session,
      List<Position> positions,
      boolean anyRole,
      ReadOptions options,
      FetchStream.Sink sink) {
    Permission permission =
        Permission.onTopics(RIGHT_READ, Lists.transform(positions, Position::getTopic));
    calls.authorizer().authorize(session, permission);
    ReadOptions checked = options.checked();
    if (positions.isEmpty()) {
      throw ApiErrors.invalid("Give at least one position.");
    }
    ApiErrors.checkLimit(
        "The number of positions", positions.size(), Limits.MAX_POSITIONS_PER_CONSUME);
    if (!session.quota().memory().unsent().hasRoom()) {
      throw new ApiException(
          REASON_OVERLOADED, "Too many consumers of this node have stopped reading. Retry.");
    }
    Authorizer.Watch watch = calls.authorizer().watch(session, permission, sink::revoke);
    var stream = new FetchStream(session, watch, anyRole, checked, sink, reader, traffic, pool);
    streams.add(stream);
    stream.start(positions, metadataCache);
    return stream;
  }

  /** For all the {@link #readMany} calls of one connection. */
  public BacklogReader newBacklogReader() {
    return new BacklogReader(reader.backlogs());
  }

  /** Each part is authorized and answered by itself, in the order given. */
  public CompletableFuture<Charged<List<MultiFetch.Result>>> readMany(
      Session session, MultiFetch fetch, BacklogReader backlog) {
    return calls
        .read(
            session,
            Permission.ANY_RULE,
            () -> {
              ApiErrors.checkLimit(
                  "The number of partitions",
                  fetch.parts().size(),
                  Limits.MAX_PARTITIONS_PER_FETCH);
              return new DelayedFetch(session, fetch, reader, backlog).run(metadataCache.current());
            })
        .thenApply(
            results -> {
              for (int part = 0; part < results.value().size(); part++) {
                if (results.value().get(part) instanceof MultiFetch.Read read) {
                  traffic.sent(session, fetch.parts().get(part).position().getTopic(), read.page());
                }
              }
              return results;
            });
  }

  /** A linearizable read at this node, which must lead the partition. */
  public CompletableFuture<FoundOffset> find(
      Session session,
      Position partition,
      FoundOffset.Kind kind,
      long timestampMs,
      Isolation isolation) {
    Function<PartitionLog, FoundOffset> find =
        log -> {
          try (LogReader records = log.reader(isolation)) {
            return FoundOffset.in(records, kind, timestampMs, log.progress().getTerm());
          }
        };
    return calls.read(
        session,
        Permission.toDescribe(RESOURCE_KIND_TOPIC, partition.getTopic()),
        () -> lookUp(partition).thenCompose(found -> reader.readCurrent(found, find)));
  }

  /** The idempotent producers and the open transactions of this node's replica, in any role. */
  public CompletableFuture<PartitionProducers> producers(Session session, Position partition) {
    Function<PartitionLog, PartitionProducers> list =
        log -> new PartitionProducers(log.producers(), log.transactions().open());
    return calls.read(
        session,
        Permission.onTopic(RIGHT_READ, partition.getTopic()),
        () ->
            lookUp(partition)
                .thenApplyAsync(found -> reader.reading(found, /* anyRole= */ true, list), pool));
  }

  public record PartitionProducers(List<ProducerRow> producers, List<OpenRow> open) {}

  private CompletableFuture<Partition> lookUp(Position partition) {
    return metadataCache.lookUp(metadata -> PartitionReader.partitionOf(partition, metadata));
  }

  private void tick() {
    reader.backlogs().pacer().sample();
    streams.removeIf(FetchStream::isEnded);
    streams.forEach(FetchStream::tick);
  }

  public CompletableFuture<GetOffsetResponse> offset(
      Session session, GetOffsetRequest request, Relay<GetOffsetResponse> relay) {
    return calls.read(
        session,
        Permission.toDescribe(RESOURCE_KIND_TOPIC, request.getTopic()),
        () -> {
          ReadOptions.check(request.getIsolation());
          OffsetKind kind = request.getKind();
          if (kind == OffsetKind.OFFSET_KIND_UNSPECIFIED
              || kind == OffsetKind.UNRECOGNIZED
              || (kind == OffsetKind.OFFSET_KIND_TIME) != request.hasTimestampMs()) {
            throw ApiErrors.invalid("Give a kind, and timestamp_ms with OFFSET_KIND_TIME only.");
          }
          return router.atPartition(
              Router.partition(request.getTopic(), request.getTopicId(), request.getPartition()),
              relay,
              partition -> reader.offset(partition, request, session.caller()));
        });
  }

  public CompletableFuture<Charged<GetResponse>> latestOfKey(
      Session session, GetRequest request, Relay<GetResponse> relay) {
    return calls
        .longPoll(
            session,
            Permission.onTopic(RIGHT_READ, request.getTopic()),
            () -> {
              if (!request.hasKey()) {
                throw ApiErrors.invalid("Give the key to look up.");
              }
              return Throttling.inTurn(
                  session,
                  Throttling.ofFetch(session),
                  0,
                  () ->
                      router.atPartition(
                          metadata -> partitionOf(request, metadata),
                          relay,
                          partition -> latest(partition, request.getKey())));
            })
        .thenApply(response -> charge(session, response, response.getSerializedSize()));
  }

  private static Partition partitionOf(GetRequest request, ClusterMetadata metadata) {
    TopicRecord topic = metadata.topic(request.getTopic(), request.getTopicId());
    int number =
        request.hasPartition()
            ? request.getPartition()
            : KeyPartitioner.partitionOf(
                request.getKey().asReadOnlyByteBuffer(), topic.getPartitionsCount());
    return TopicChecks.compacted(new Partition(topic, number), "look keys up");
  }

  private CompletableFuture<GetResponse> latest(Partition partition, ByteString key) {
    return reader
        .latest(partition, key)
        .thenApply(
            latest -> {
              var response = GetResponse.newBuilder().setPartition(partition.number());
              latest.ifPresent(response::setRecord);
              return response.build();
            });
  }

  void close() {
    ticker.close();
    pool.shutdown();
  }
}
