package dev.lockstep.client.producer;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.collect.Comparators;
import com.google.common.util.concurrent.MoreExecutors;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.NodeConnection;
import dev.lockstep.client.routing.TopicRoutes;
import java.time.Duration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A producer's event loop, which owns the state of every {@link PartitionWriter} and {@link
 * NodeSender}. It has no thread: tasks run one at a time on whichever thread brings one while the
 * loop is free. So a lone record goes from the caller straight to the network, and no task may
 * block.
 */
final class Sender implements Executor {
  /** Drives retries and deadlines, and only while there are records. */
  private static final Duration TICK = Duration.ofMillis(10);

  /** A tick visits every partition that has records, so with thousands it comes less often. */
  private static final Duration TICK_PER_PARTITION = Duration.ofNanos(10_000);

  private static final long LAST_ERROR_NANOS = Duration.ofMillis(100).toNanos();

  private final ClusterClient cluster;
  private final ProducerOptions options;
  private final SendBuffer buffer;
  private final long lingerNanos;
  private final ProducerIds ids;
  private final Executor loop = MoreExecutors.newSequentialExecutor(MoreExecutors.directExecutor());
  private final Map<NodeConnection, NodeSender> nodeSenders = new HashMap<>();
  private final Set<PartitionWriter> busy = new LinkedHashSet<>();
  private final Set<PartitionWriter> lingering = new LinkedHashSet<>();
  private final AtomicInteger flushesInProgress = new AtomicInteger();
  private long lastErrorNanos;
  private boolean ticking;
  private boolean timingLinger;
  private @Nullable LockstepException stopped;
  private volatile @Nullable LockstepException lastError;

  Sender(ClusterClient cluster, ProducerOptions options, SendBuffer buffer) {
    this.cluster = cluster;
    this.options = options;
    this.buffer = buffer;
    this.lingerNanos = NANOSECONDS.convert(options.linger());
    this.ids = new ProducerIds(cluster, this, this::advanceAll);
  }

  // For any thread.

  ProducerOptions options() {
    return options;
  }

  SendBuffer buffer() {
    return buffer;
  }

  /** Runs the task inside the loop, then sends whatever can go. Does nothing once stopped. */
  @Override
  public void execute(Runnable task) {
    loop.execute(() -> run(task));
  }

  /** Starts to register, so that it overlaps the first look-up. */
  void prepare() {
    execute(() -> ids.newerThan(ProducerIds.NONE));
  }

  /** Should a topic that seemed deleted turn up again, its old sequences must not be reused. */
  void renewId() {
    execute(ids::retireNewest);
  }

  void queueChanged(PartitionWriter writer) {
    loop.execute(
        () -> {
          if (stopped != null) {
            writer.giveUpOnAll(stopped);
          }
          run(() -> watch(writer));
        });
  }

  void giveUpOnAll(LockstepException cause) {
    execute(() -> busy.forEach(writer -> writer.giveUpOnAll(cause)));
  }

  /** Suspends lingering, for a caller who waits for records to leave. */
  void beginFlush() {
    if (flushesInProgress.getAndIncrement() == 0 && lingerNanos > 0) {
      execute(this::advanceAll);
    }
  }

  void endFlush() {
    flushesInProgress.decrementAndGet();
  }

  /** Adds why records are not leaving, if that is known. */
  LockstepException withLastError(LockstepException symptom) {
    LockstepException cause = lastError;
    return cause == null
        ? symptom
        : new LockstepException(symptom.reason(), symptom.getMessage() + " " + cause.getMessage());
  }

  /** Fails every record, now and later, and then runs the task. */
  void stop(LockstepException cause, Runnable afterwards) {
    loop.execute(
        () -> {
          abort(cause);
          afterwards.run();
        });
  }

  // For tasks inside the loop.

  ProducerIds ids() {
    return ids;
  }

  NodeSender senderFor(NodeConnection node) {
    return nodeSenders.computeIfAbsent(node, unknown -> new NodeSender(unknown, this));
  }

  void requestRefresh(TopicRoutes routes) {
    cluster.routes().requestRefresh(routes.name());
  }

  long lingerNanos() {
    return lingerNanos;
  }

  boolean hasLingered(ProducerBatch batch, long now) {
    return lingerNanos == 0 || batch.ageNanos(now) >= lingerNanos || flushesInProgress.get() > 0;
  }

  private void run(Runnable task) {
    if (stopped != null) {
      return;
    }
    try {
      task.run();
      long now = System.nanoTime();
      nodeSenders.values().forEach(nodeSender -> nodeSender.send(now));
    } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
      // The state can no longer be trusted, and futures must not be left hanging.
      abort(new LockstepException(Reason.INTERNAL, "The producer stopped after a fault: " + e));
    }
  }

  private void watch(PartitionWriter writer) {
    busy.add(writer);
    writer.advance(System.nanoTime());
    if (lingerNanos > 0) {
      lingering.remove(writer);
      lingering.add(writer);
      if (!timingLinger) {
        endLingers();
      }
    }
    if (!ticking) {
      ticking = true;
      after(TICK, this::tick);
    }
  }

  /** One timer serves all partitions, and skips the batches that have left with others. */
  private void endLingers() {
    long now = System.nanoTime();
    timingLinger = false;
    for (Iterator<PartitionWriter> oldestFirst = lingering.iterator(); oldestFirst.hasNext(); ) {
      PartitionWriter writer = oldestFirst.next();
      ProducerBatch open = writer.queue().open();
      if (open != null && open.ageNanos(now) < lingerNanos) {
        timingLinger = true;
        after(Duration.ofNanos(lingerNanos - open.ageNanos(now)), this::endLingers);
        return;
      }
      oldestFirst.remove();
      writer.advance(now);
    }
  }

  private void advanceAll() {
    long now = System.nanoTime();
    busy.forEach(writer -> writer.advance(now));
  }

  private void tick() {
    long now = System.nanoTime();
    nodeSenders.values().forEach(nodeSender -> nodeSender.tick(now));
    busy.removeIf(PartitionWriter::isIdle);
    PartitionWriter stalled = null;
    for (PartitionWriter writer : busy) {
      writer.tick(now);
      writer.advance(now);
      if (stalled == null && writer.isStalled(now)) {
        stalled = writer;
      }
    }
    noteStalled(stalled, now);
    ticking = !busy.isEmpty();
    if (ticking) {
      after(Comparators.max(TICK, TICK_PER_PARTITION.multipliedBy(busy.size())), this::tick);
    }
  }

  /** Not at every tick: an exception is costly to make, and an overloaded producer is busy. */
  private void noteStalled(@Nullable PartitionWriter stalled, long now) {
    if (stalled == null) {
      lastError = null;
    } else if (lastError == null || now - lastErrorNanos > LAST_ERROR_NANOS) {
      lastError = stalled.blockingError();
      lastErrorNanos = now;
    }
  }

  private void after(Duration delay, Runnable task) {
    var unused = cluster.schedule(delay, () -> execute(task));
  }

  private void abort(LockstepException cause) {
    if (stopped == null) {
      stopped = cause;
      busy.forEach(writer -> writer.giveUpOnAll(cause));
      busy.clear();
      lingering.clear();
      nodeSenders.values().forEach(NodeSender::close);
      ids.close();
    }
  }
}
