package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.GetOffsetResponse;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.GetResponse;
import dev.lockstep.api.v1.GetRoutesRequest;
import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.RegisterProducerResponse;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.coordinator.CoordinatorService;
import dev.lockstep.server.listener.grpc.Forwarder.Call;
import dev.lockstep.server.listener.grpc.admission.Quota;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.KeyPartitioner;
import dev.lockstep.wire.Limits;
import io.grpc.Context;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.Supplier;

/** The {@code lockstep.v1.Log} service. */
final class LogService extends LogGrpc.LogImplBase implements AutoCloseable {
  /** Enough reads at once to keep a disk busy. */
  private static final int READ_THREADS = 8;

  private final Cluster cluster;
  private final MetadataCache metadataCache;
  private final Forwarder forwarder;

  private final ExecutorService readPool = Threads.pool("read", READ_THREADS);
  private final Appends appends;
  private final Reads reads;

  private final Set<ConsumeStream> consumers = ConcurrentHashMap.newKeySet();
  private final PeriodicTask ticker =
      new PeriodicTask("consume-ticker", Duration.ofMillis(500), this::tick);

  LogService(Cluster cluster, CoordinatorService coordinators, Forwarder forwarder, Tuning tuning) {
    this.cluster = cluster;
    this.forwarder = forwarder;

    metadataCache = cluster.metadataCache();
    appends = new Appends(cluster.routing(), coordinators, tuning.producerExpiry());
    reads = new Reads(cluster.routing(), readPool);

    ticker.start();
  }

  @Override
  public void produce(ProduceRequest request, StreamObserver<ProduceResponse> caller) {
    var call = Call.write(LogGrpc.getProduceMethod(), request);
    ByteBudget produced = Quota.current().memory().produced();
    Replies.toWrite(
        caller,
        () -> {
          Appends.checkShape(request);
          if (!produced.hasRoom()) {
            throw new ApiException(
                REASON_OVERLOADED, "The node has too many writes in hand. Retry.");
          }
          long cost = ProduceStream.cost(request);
          produced.charge(cost);
          return checkProducer(request)
              .thenCompose(checked -> metadataCache.lookUp(m -> Appends.partitionOf(request, m)))
              .thenCompose(partition -> produce(partition, call))
              .whenComplete((response, failure) -> produced.release(cost));
        });
  }

  /** Partitions serve while the metadata has no leader, so an id in doubt is then let through. */
  private CompletableFuture<Void> checkProducer(ProduceRequest request) {
    if (Appends.isProducerKnown(request, metadataCache)) {
      return CompletableFuture.completedFuture(null);
    }
    return metadataCache
        .catchUp()
        .handle(
            (caughtUp, failure) -> {
              if (failure == null) {
                Appends.checkProducerIssued(request, metadataCache);
              }
              return null;
            });
  }

  private CompletableFuture<ProduceResponse> produce(
      Partition partition, Call<ProduceRequest, ProduceResponse> call) {
    ProduceRequest placed =
        call.request().toBuilder()
            .setTopicId(partition.topic().getId())
            .setPartition(partition.number())
            .build();
    return forwarder.atLeader(
        partition, call.with(placed), () -> appends.append(partition, placed));
  }

  @Override
  public StreamObserver<ProduceStreamRequest> produceStream(
      StreamObserver<ProduceStreamResponse> caller) {
    var stream =
        new ProduceStream(
            (ServerCallStreamObserver<ProduceStreamResponse>) caller, metadataCache, appends);
    stream.start();
    return stream;
  }

  @Override
  public void registerProducer(
      RegisterProducerRequest request, StreamObserver<RegisterProducerResponse> caller) {
    var call = Call.read(LogGrpc.getRegisterProducerMethod(), request);
    Replies.toRead(
        caller,
        () ->
            forwarder.atLeader(
                metadataCache,
                call,
                () ->
                    cluster
                        .controller()
                        .issueProducerId(call.caller().number())
                        .thenApply(
                            id ->
                                RegisterProducerResponse.newBuilder().setProducerId(id).build())));
  }

  @Override
  public void fetch(FetchRequest request, StreamObserver<FetchResponse> caller) {
    var call = Call.read(LogGrpc.getFetchMethod(), request);
    ByteBudget fetched = Quota.current().memory().fetched();
    Replies.toRead(
        caller,
        () -> {
          Reads.check(request.getIsolation());
          if (!request.hasPosition() || request.getMaxWaitMs() < 0) {
            throw Errors.invalid("Give a position, and a max_wait_ms that is not negative.");
          }
          return metadataCache
              .lookUp(metadata -> Reads.partitionOf(request.getPosition(), metadata))
              .thenCompose(
                  partition -> {
                    Supplier<CompletableFuture<FetchResponse>> here =
                        () -> reads.fetch(partition, request, call.caller());
                    return request.getReplica().isEmpty()
                        ? forwarder.atLeader(partition, call, here)
                        : forwarder.atMember(partition.memberOn(request.getReplica()), call, here);
                  })
              .thenApply(response -> holdUntilSent(response, fetched, call.context()));
        });
  }

  /** An answer stays in memory until the caller has read it, which is when its context ends. */
  private static <A extends MessageLite> A holdUntilSent(
      A response, ByteBudget fetched, Context context) {
    if (!fetched.hasRoom()) {
      throw new ApiException(
          REASON_OVERLOADED, "Too many answers of this node are waiting to be read. Retry.");
    }
    int bytes = response.getSerializedSize();
    fetched.charge(bytes);
    context.addListener(ended -> fetched.release(bytes), Runnable::run);
    return response;
  }

  @Override
  public void consume(ConsumeRequest request, StreamObserver<ConsumeResponse> caller) {
    try {
      Reads.check(request.getIsolation());
      int positions = request.getPositionsCount();
      if (positions == 0) {
        throw Errors.invalid("Give at least one position.");
      }
      if (positions > Limits.MAX_POSITIONS_PER_CONSUME) {
        throw Errors.tooLarge(
            "The number of positions", positions, Limits.MAX_POSITIONS_PER_CONSUME);
      }
      ByteBudget unsent = Quota.current().memory().unsent();
      if (!unsent.hasRoom()) {
        throw new ApiException(
            REASON_OVERLOADED, "Too many consumers of this node have stopped reading. Retry.");
      }
      var stream =
          new ConsumeStream(
              (ServerCallStreamObserver<ConsumeResponse>) caller, request, reads, unsent, readPool);
      consumers.add(stream);
      stream.start(metadataCache);
    } catch (ApiException refusal) {
      caller.onError(refusal.toGrpc());
    }
  }

  private void tick() {
    consumers.removeIf(ConsumeStream::isEnded);
    consumers.forEach(ConsumeStream::tick);
  }

  @Override
  public void getOffset(GetOffsetRequest request, StreamObserver<GetOffsetResponse> caller) {
    var call = Call.read(LogGrpc.getGetOffsetMethod(), request);
    Replies.toRead(
        caller,
        () -> {
          Reads.check(request.getIsolation());
          OffsetKind kind = request.getKind();
          if (kind == OffsetKind.OFFSET_KIND_UNSPECIFIED
              || kind == OffsetKind.UNRECOGNIZED
              || (kind == OffsetKind.OFFSET_KIND_TIME) != request.hasTimestampMs()) {
            throw Errors.invalid("Give a kind, and timestamp_ms with OFFSET_KIND_TIME only.");
          }
          return metadataCache
              .lookUp(
                  m ->
                      new Partition(
                          m.topic(request.getTopic(), request.getTopicId()),
                          request.getPartition()))
              .thenCompose(
                  partition ->
                      forwarder.atLeader(
                          partition, call, () -> reads.offset(partition, request, call.caller())));
        });
  }

  @Override
  public void get(GetRequest request, StreamObserver<GetResponse> caller) {
    var call = Call.read(LogGrpc.getGetMethod(), request);
    ByteBudget fetched = Quota.current().memory().fetched();
    Replies.toRead(
        caller,
        () -> {
          if (!request.hasKey()) {
            throw Errors.invalid("Give the key to look up.");
          }
          return metadataCache
              .lookUp(metadata -> partitionOf(request, metadata))
              .thenCompose(
                  partition ->
                      forwarder.atLeader(
                          partition,
                          call.with(request.toBuilder().setPartition(partition.number()).build()),
                          () -> get(partition, request.getKey())))
              .thenApply(response -> holdUntilSent(response, fetched, call.context()));
        });
  }

  private static Partition partitionOf(GetRequest request, ClusterMetadata metadata) {
    TopicRecord topic = metadata.topic(request.getTopic(), request.getTopicId());
    int number =
        request.hasPartition()
            ? request.getPartition()
            : KeyPartitioner.partitionOf(
                request.getKey().asReadOnlyByteBuffer(), topic.getPartitionsCount());
    return Maintenance.compacted(new Partition(topic, number), "look keys up");
  }

  private CompletableFuture<GetResponse> get(Partition partition, ByteString key) {
    return reads
        .latest(partition, key)
        .thenApply(
            latest -> {
              var response = GetResponse.newBuilder().setPartition(partition.number());
              latest.ifPresent(response::setRecord);
              return response.build();
            });
  }

  @Override
  public void getRoutes(GetRoutesRequest request, StreamObserver<GetRoutesResponse> caller) {
    Replies.toRead(
        caller,
        () ->
            new Routes(metadataCache, cluster.routing(), Caller.current())
                .of(request.getTopicsList()));
  }

  @Override
  public void close() {
    ticker.close();
    readPool.shutdown();
  }
}
