package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TRANSACTIONAL_ID;
import static dev.lockstep.api.v1.Right.RIGHT_WRITE;

import com.google.common.collect.Lists;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.RegisterProducerResponse;
import dev.lockstep.internal.state.EnlistMode;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.runtime.concurrent.BacklogPacer;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.concurrent.WakeUps;
import dev.lockstep.server.security.Authorizer;
import dev.lockstep.server.security.ByteRate;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Writes records, and issues producer ids. */
public record ProduceApi(
    Dispatcher calls,
    Router router,
    Cluster cluster,
    PartitionWriter writer,
    TrafficMetrics traffic,
    BacklogPacer backlogPacer) {
  /** A producer sends this much at once when it has a backlog. */
  private static final int BULK_BYTES = 512 << 10;

  /** A batch that takes longer is for a stalled partition, which must not hold up the others. */
  private static final Duration MAX_BULK_CHARGE = Duration.ofSeconds(1);

  public CompletableFuture<RegisterProducerResponse> register(
      Session session, Relay<RegisterProducerResponse> relay) {
    Supplier<CompletableFuture<RegisterProducerResponse>> issue =
        () ->
            cluster
                .controller()
                .issueProducerId(session.caller().number())
                .thenApply(id -> RegisterProducerResponse.newBuilder().setProducerId(id).build());
    return calls.read(
        session, ProduceApi::requireAnyWrite, () -> router.atController(relay, issue));
  }

  private static void requireAnyWrite(Caller caller) {
    if (!caller.mayAnywhere(RIGHT_WRITE, RESOURCE_KIND_TOPIC)
        && !caller.mayAnywhere(RIGHT_WRITE, RESOURCE_KIND_TRANSACTIONAL_ID)) {
      throw caller.denied("may write to no topic");
    }
  }

  /** One batch, in no order with any other. It is refused if the caller's quota has no room. */
  public CompletableFuture<WriteResult> write(
      Session session, Write write, Relay<WriteResult> relay) {
    return calls.write(
        session,
        write::requireRights,
        () -> {
          admit(session, write);
          return Throttling.inTurn(
              session,
              Throttling.ofProduce(session),
              write.requestBytes(),
              () -> new Submitter(session, relay).submit(List.of(write)).get(0));
        });
  }

  /** The shape first, so that a malformed write never gets an error that invites a retry. */
  private void admit(Session session, Write write) {
    try {
      write.checkShape();
      if (!session.quota().memory().produced().hasRoom()) {
        throw ApiErrors.overloaded("writes");
      }
    } catch (ApiException refusal) {
      traffic.failed(session, refusal.reason());
      throw refusal;
    }
  }

  /**
   * For batches that are judged in order. One for a partition that another node leads is refused.
   *
   * @param onRevoked called, on any thread, if the caller loses its token or its last access rule
   */
  public Pipeline openPipeline(Session session, Consumer<ApiException> onRevoked) {
    return new Pipeline(session, calls.authorizer().watch(session, Permission.ANY_RULE, onRevoked));
  }

  /** A stream of writes, for one thread at a time. Each batch is authorized for itself. */
  public final class Pipeline implements AutoCloseable {
    private final Submitter submitter;
    private final ByteBudget memory;
    private final ByteBudget bulkMemory;
    private final Authorizer.Watch watch;
    private final ByteRate rate;
    private volatile @Nullable CompletableFuture<?> turn;
    private volatile ByteBudget awaited;
    private volatile @Nullable Runnable waiting;

    private Pipeline(Session session, Authorizer.Watch watch) {
      this.watch = watch;
      submitter = new Submitter(session, Relay.none());
      memory = session.quota().memory().produced();
      bulkMemory = session.quota().bulkWrites();
      rate = Throttling.ofProduce(session);
      awaited = memory;
    }

    /**
     * Returns the result of each batch, without waiting for any.
     *
     * @throws ApiException if it takes none of them
     */
    public List<CompletableFuture<WriteResult>> write(List<Write> writes) {
      Optional<ApiException> revocation = watch.revocation();
      if (revocation.isPresent()) {
        throw revocation.get();
      }
      ApiErrors.checkLimit(
          "The number of items", writes.size(), Limits.MAX_ITEMS_PER_STREAM_MESSAGE);
      // Each idle pipeline has been resumed, and they may all write at once.
      if (memory.isOverdrawn()) {
        throw ApiErrors.overloaded("writes");
      }
      if (rate.isLimited()) {
        rate.charge(writes.stream().mapToLong(Write::requestBytes).sum());
      }
      List<CompletableFuture<WriteResult>> results = submitter.submit(writes);
      chargeIfBulk(writes, results);
      return results;
    }

    private void chargeIfBulk(List<Write> writes, List<CompletableFuture<WriteResult>> results) {
      long bytes = 0;
      for (Write write : writes) {
        bytes += mayBeBulk(write) ? write.heapBytes() : 0;
      }
      awaited = bytes >= BULK_BYTES ? bulkMemory : memory;
      for (int i = 0; bytes >= BULK_BYTES && i < writes.size(); i++) {
        if (mayBeBulk(writes.get(i))) {
          chargeAsBulk(writes.get(i).heapBytes(), results.get(i));
        }
      }
    }

    /**
     * With a node down, writes that wait for every replica would hold up the rest. Kafka's
     * producers keep few requests in flight and never wait for this budget, so they could starve
     * those that do.
     */
    private static boolean mayBeBulk(Write write) {
      return write.acks() != Acks.ACKS_ALL && write.enlistMode() == EnlistMode.NATIVE;
    }

    private void chargeAsBulk(long bytes, CompletableFuture<WriteResult> result) {
      bulkMemory.charge(bytes);
      Futures.onDone(
          Scheduler.orTimeout(result.copy(), MAX_BULK_CHARGE),
          (done, failure) -> bulkMemory.release(bytes));
    }

    /**
     * Runs the action, which must be brief, once the caller is within its quota of bytes a second.
     * Returns about how long that will take.
     */
    public Duration whenWithinQuota(Runnable resume) {
      Duration delay = rate.delay();
      if (delay.isZero()) {
        resume.run();
      } else {
        CompletableFuture<?> paid = rate.whenPaid();
        turn = paid;
        var unused = paid.thenRun(resume);
      }
      return delay;
    }

    /** Backpressure: write again only once this has run the action, which must be brief. */
    public void whenRoom(Runnable resume) {
      waiting = resume;
      Futures.onDone(
          submitter.proposed,
          (done, failure) -> (memory.hasRoom() ? awaited : memory).whenRoom(resume));
    }

    @Override
    public void close() {
      watch.close();
      Optional.ofNullable(turn).ifPresent(paid -> paid.cancel(false));
      Optional.ofNullable(waiting).ifPresent(memory::forget);
      Optional.ofNullable(waiting).ifPresent(bulkMemory::forget);
    }
  }

  /** The way of every batch, from the caller's quota to the partition's leader. */
  private final class Submitter {
    private final Session session;
    private final Relay<WriteResult> relay;

    /** Completes once all that was submitted has been proposed or refused. */
    private volatile CompletableFuture<?> proposed = CompletableFuture.completedFuture(null);

    Submitter(Session session, Relay<WriteResult> relay) {
      this.session = session;
      this.relay = relay;
    }

    List<CompletableFuture<WriteResult>> submit(List<Write> writes) {
      long arrivalNanos = System.nanoTime();
      List<Pending> batches = writes.stream().map(write -> charge(write, arrivalNanos)).toList();
      boolean known = writes.stream().allMatch(this::isKnown);
      if (known && proposed.isDone()) {
        WakeUps.holdDuring(() -> batches.forEach(batch -> propose(batch, null)));
      } else {
        // They all wait, so that no later batch overtakes one for a topic just created.
        CompletableFuture<?> ready =
            known ? proposed : proposed.thenCompose(earlier -> cluster.metadataCache().catchUp());
        proposed =
            ready.handleAsync(
                (caughtUp, failure) -> {
                  batches.forEach(batch -> propose(batch, failure));
                  return null;
                },
                session.quota().threads());
      }
      return Lists.transform(batches, Pending::result);
    }

    private Pending charge(Write write, long arrivalNanos) {
      var batch = new Pending(write, write.heapBytes(), arrivalNanos, new CompletableFuture<>());
      session.quota().memory().produced().charge(batch.chargedBytes());
      return batch;
    }

    private boolean isKnown(Write write) {
      return cluster.metadataCache().knowsProducer(write.producerId()) && isPlaced(write);
    }

    private boolean isPlaced(Write write) {
      try {
        write.partitionIn(cluster.metadataCache().current());
        return true;
      } catch (ApiException e) {
        return false;
      }
    }

    private void propose(Pending batch, @Nullable Throwable staleBecause) {
      Futures.onDone(
          Futures.attempt(() -> route(batch.write(), staleBecause)),
          (result, failure) -> {
            if (failure == null) {
              traffic.acknowledged(session, batch.write(), result, batch.arrivalNanos());
              backlogPacer.wrote(System.nanoTime() - batch.arrivalNanos());
              batch.result().complete(result);
            } else {
              ApiException error = session.auditIfDenied(ApiErrors.ofWrite(failure));
              traffic.failed(session, error.reason());
              batch.result().completeExceptionally(error);
            }
            session.quota().memory().produced().release(batch.chargedBytes());
          });
    }

    /**
     * Partitions serve while the metadata has no leader, so a producer id in doubt is let through.
     */
    private CompletableFuture<WriteResult> route(Write write, @Nullable Throwable staleBecause) {
      write.requireRights(session.caller());
      write.checkShape();
      if (staleBecause == null && write.producer().isPresent()) {
        checkIssued(write.producerId(), cluster.metadataCache());
      } else if (staleBecause != null && !isPlaced(write)) {
        return CompletableFuture.failedFuture(staleBecause);
      }
      Partition partition = write.partitionIn(cluster.metadataCache().current());
      return router.atLeader(partition, relay, () -> writer.append(partition, write));
    }
  }

  private record Pending(
      Write write, long chargedBytes, long arrivalNanos, CompletableFuture<WriteResult> result) {}

  /**
   * A made-up id could shut out all producers to come: a partition that forgets a producer refuses
   * every unknown one with a lower id, and only a higher id takes a transactional id over.
   */
  static long checkIssued(long producerId, MetadataCache metadataCache) {
    if (producerId <= 0 || !metadataCache.knowsProducer(producerId)) {
      throw ApiErrors.invalid(
          "This cluster has not issued the producer id %s. Get one from RegisterProducer."
              .formatted(producerId));
    }
    return producerId;
  }
}
