package dev.lockstep.client.consumer;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.TopicRoutes;
import dev.lockstep.wire.KeyPartitioner;
import io.grpc.Deadline;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A table view whose thread polls a consumer of its own. */
final class FollowingTableView implements TableView {
  /** How soon added partitions are noticed, at worst, if nobody is waiting for them. */
  private static final Duration POLL_TIMEOUT = Duration.ofSeconds(1);

  private final ClusterClient cluster;
  private final TopicRoutes routes;
  private final StreamingConsumer consumer;
  private final List<TablePartition> partitions = new CopyOnWriteArrayList<>();
  private final AtomicLong resyncs = new AtomicLong();
  private volatile @Nullable LockstepException unavailable;
  private volatile @Nullable LockstepException stopped;

  private FollowingTableView(ClusterClient cluster, ConsumerOptions options, String topic) {
    this.cluster = cluster;
    this.routes = cluster.routes().lookUpFresh(topic);
    this.consumer = new StreamingConsumer(cluster, options);
  }

  static TableView start(ClusterClient cluster, ConsumerOptions options, String topic) {
    var view = new FollowingTableView(cluster, options, topic);
    var thread = new Thread(view::follow, "lockstep-table-view");
    thread.setDaemon(true);
    thread.start();
    return view;
  }

  @Override
  public Optional<ConsumerRecord> get(byte[] key) {
    checkRunning();
    return Optional.ofNullable(find(ByteBuffer.wrap(key)));
  }

  private @Nullable ConsumerRecord find(ByteBuffer key) {
    int count = partitions.size();
    ConsumerRecord found =
        count == 0
            ? null
            : partitions.get(KeyPartitioner.partitionOf(key, count)).published().get(key);
    for (int i = 0; found == null && i < count; i++) {
      found = partitions.get(i).published().get(key);
    }
    return found;
  }

  @Override
  public Map<ByteBuffer, ConsumerRecord> toMap() {
    checkRunning();
    var copy = new HashMap<ByteBuffer, ConsumerRecord>();
    for (TablePartition partition : partitions) {
      partition
          .published()
          .forEach(
              (key, record) ->
                  copy.merge(key.asReadOnlyBuffer(), record, (one, other) -> find(key)));
    }
    return Collections.unmodifiableMap(copy);
  }

  @Override
  public void awaitCaughtUp(Duration timeout) {
    checkRunning();
    Deadline deadline = Deadline.after(NANOSECONDS.convert(timeout), NANOSECONDS);
    if (!cluster.routes().lookUpFresh(routes.name()).equals(routes)) {
      throw routes.deletion();
    }
    consumer.wake();
    new OffsetLookup(cluster, Isolation.COMMITTED)
        .latest(routes.partitions())
        .forEach((partition, end) -> await(partition, end.getOffset(), deadline));
  }

  private synchronized void await(TopicPartition partition, long end, Deadline deadline) {
    int number = partition.partition();
    while (number >= partitions.size() || !partitions.get(number).hasReached(end)) {
      checkRunning();
      if (deadline.isExpired()) {
        throw new LockstepException(
            Reason.TIMED_OUT,
            "The table view has not reached offset %s of %s in time.%s"
                .formatted(end, partition, failure().map(e -> " " + e.getMessage()).orElse("")));
      }
      try {
        NANOSECONDS.timedWait(this, deadline.timeRemaining(NANOSECONDS));
      } catch (InterruptedException e) {
        throw ErrorTranslator.interrupted();
      }
    }
  }

  @Override
  public Optional<LockstepException> failure() {
    return Optional.ofNullable(stopped == null ? unavailable : stopped);
  }

  @Override
  public long resyncs() {
    return resyncs.get();
  }

  @Override
  public void close() {
    stop(ErrorTranslator.closed("table view"));
  }

  private void checkRunning() {
    LockstepException cause = stopped;
    if (cause != null) {
      throw new LockstepException(cause.reason(), cause.getMessage());
    }
  }

  private synchronized void stop(LockstepException cause) {
    if (stopped == null) {
      stopped = cause;
    }
    consumer.close();
    notifyAll();
  }

  private synchronized void wakeWaiters() {
    notifyAll();
  }

  // For the view's own thread.

  private void follow() {
    try {
      while (stopped == null) {
        step();
      }
    } catch (LockstepException e) {
      stop(e.reason() == Reason.CLOSED ? ErrorTranslator.closed("table view") : e);
    } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
      stop(new LockstepException(Reason.INTERNAL, "The table view stopped after a fault: " + e));
    }
  }

  private void step() {
    try {
      takeInNewPartitions();
      consumer
          .pollForNews(POLL_TIMEOUT)
          .forEach(record -> partitions.get(record.partition()).apply(record));
    } catch (ResyncRequiredException e) {
      resync(e.partition());
    } catch (OffsetOutOfRangeException e) {
      resync(e.partition());
    } catch (LockstepException e) {
      if (!e.isRetriable()) {
        throw e;
      }
      unavailable = e;
      return;
    }
    boolean allServed = true;
    for (FetchPosition position : consumer.positions()) {
      partitions.get(position.partition.partition()).publishIfComplete(position);
      allServed &= position.isServed();
    }
    if (allServed) {
      unavailable = null;
    }
    wakeWaiters();
  }

  private void takeInNewPartitions() {
    // Checked first, because assigning would move on to a later topic of the same name.
    if (routes.isDeleted()) {
      throw routes.deletion();
    }
    if (routes.partitionCount() > partitions.size()) {
      List<TopicPartition> all = routes.partitions();
      consumer.assign(all);
      int added = all.size() - partitions.size();
      partitions.addAll(Stream.generate(TablePartition::new).limit(added).toList());
    }
  }

  private void resync(TopicPartition partition) {
    partitions.get(partition.partition()).startOver();
    consumer.seekToBeginning(List.of(partition));
    resyncs.incrementAndGet();
  }
}
