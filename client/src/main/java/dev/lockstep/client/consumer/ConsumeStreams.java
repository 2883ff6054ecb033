package dev.lockstep.client.consumer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.common.collect.Lists;
import dev.lockstep.client.consumer.ConsumeStream.Event;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.NodeConnection;
import dev.lockstep.wire.Limits;
import io.grpc.Context;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Keeps each of a consumer's partitions on a live stream from the right node. */
final class ConsumeStreams {
  /** An idle node sends an empty message at least once a second. */
  private static final long SUSPECT_NANOS = MILLISECONDS.toNanos(1250);

  private static final long DEAD_NANOS = SECONDS.toNanos(3);

  /**
   * On a slow link a new stream waits behind what was sent on the one before, so each is given
   * twice as long, up to this many times.
   */
  private static final int MAX_DOUBLINGS = 3;

  /**
   * A partition that comes late gets a stream of its own, so that its retries do not disturb the
   * others. At this many, a node's streams are merged.
   */
  private static final int MAX_STREAMS_PER_NODE = 3;

  private final ClusterClient cluster;
  private final ConsumerOptions options;
  private final Context.CancellableContext context = Context.ROOT.withCancellation();
  private final List<ConsumeStream> open = new ArrayList<>();

  /** Bounded by the streams' flow control. */
  private final BlockingQueue<Event> inbox = new LinkedBlockingQueue<>();

  private final AtomicBoolean wakeQueued = new AtomicBoolean();

  private boolean checkDue;

  ConsumeStreams(ClusterClient cluster, ConsumerOptions options) {
    this.cluster = cluster;
    this.options = options;
  }

  @Nullable Event next(long timeoutNanos) {
    try {
      Event event = inbox.poll(timeoutNanos, NANOSECONDS);
      if (event instanceof ConsumeStream.Woken) {
        wakeQueued.set(false);
      }
      return event;
    } catch (InterruptedException e) {
      throw ErrorTranslator.interrupted();
    }
  }

  /** The next event if it is a message, which unlike the end of a stream makes no poll fail. */
  ConsumeStream.@Nullable Received nextReceived() {
    if (inbox.peek() instanceof ConsumeStream.Received received) {
      inbox.remove();
      return received;
    }
    return null;
  }

  /** Drops the streams that are of no use, and opens others for the positions that have none. */
  void checkStreams(Collection<FetchPosition> positions, long now) {
    checkDue = false;
    List.copyOf(open).forEach(stream -> check(stream, now));
    Map<NodeConnection, List<FetchPosition>> unconnected = new HashMap<>();
    for (FetchPosition position : positions) {
      if (position.stream == null && !position.paused) {
        NodeConnection source = sourceOf(position);
        if (source == null || position.lastFailure != null) {
          cluster.routes().requestRefresh(position.partition.topic());
        }
        if (source != null && !position.routes.isDeleted()) {
          unconnected.computeIfAbsent(source, node -> new ArrayList<>()).add(position);
        }
      }
    }
    unconnected.forEach(this::connect);
  }

  /** Until a stream that has answered could have been silent for too long. */
  long nanosUntilSuspect(long now) {
    return open.stream()
        .mapToLong(stream -> SUSPECT_NANOS - stream.silenceNanos(now))
        .min()
        .orElse(Long.MAX_VALUE);
  }

  private void check(ConsumeStream stream, long now) {
    long silence = stream.silenceNanos(now);
    if (silence < (stream.isAnswered() ? SUSPECT_NANOS : ClusterClient.HEDGE_DELAY.toNanos())) {
      return;
    }
    List<FetchPosition> positions = stream.positions();
    positions.forEach(position -> cluster.routes().requestRefresh(position.partition.topic()));
    boolean replaced =
        positions.stream().anyMatch(c -> !Objects.equals(sourceOf(c), stream.node()));
    int earlier = positions.stream().mapToInt(position -> position.silentStreams).max().orElse(0);
    if (replaced || silence > DEAD_NANOS << Math.min(earlier, MAX_DOUBLINGS)) {
      positions.forEach(position -> position.silentStreams++);
      failed(stream, ErrorTranslator.noResponse(stream.node()));
    }
  }

  private @Nullable NodeConnection sourceOf(FetchPosition position) {
    int partition = position.partition.partition();
    String replica = options.replica();
    return replica == null
        ? position.routes.leader(partition)
        : position.routes.replica(partition, replica);
  }

  private void connect(NodeConnection node, List<FetchPosition> unconnected) {
    List<ConsumeStream> existing = open.stream().filter(s -> s.node().equals(node)).toList();
    if (existing.size() >= MAX_STREAMS_PER_NODE) {
      for (ConsumeStream stream : existing) {
        stream.positions().stream().filter(position -> !position.paused).forEach(unconnected::add);
        cancel(stream);
      }
    }
    for (List<FetchPosition> some :
        Lists.partition(unconnected, Limits.MAX_POSITIONS_PER_CONSUME)) {
      var stream = new ConsumeStream(node, some, context);
      open.add(stream);
      stream.start(options, inbox);
    }
  }

  void failed(ConsumeStream stream, LockstepException cause) {
    for (FetchPosition position : stream.positions()) {
      position.lastFailure = cause;
      cluster.routes().requestRefresh(position.partition.topic());
    }
    cancel(stream);
  }

  /** Ends the stream of a paused position for the sake of its others, which reconnect at once. */
  void leaveOut(FetchPosition paused) {
    disconnect(paused);
    checkDue = true;
  }

  void setPaused(FetchPosition position, boolean paused) {
    if (position.paused && !paused && position.stream == null) {
      position.unservedNanos = 0;
      checkDue = true;
    }
    position.paused = paused;
  }

  /** Whether a position waits for a stream through no fault of a node. */
  boolean isCheckDue() {
    return checkDue;
  }

  /** A node cannot be told to drop one partition, so the position's whole stream ends. */
  void disconnect(FetchPosition position) {
    if (position.stream != null) {
      cancel(position.stream);
    }
  }

  private void cancel(ConsumeStream stream) {
    open.remove(stream);
    stream.cancel();
    inbox.removeIf(
        e -> e instanceof ConsumeStream.Received received && received.stream().equals(stream));
  }

  /** Safe for any thread. */
  void close() {
    context.cancel(null);
    wake();
  }

  /** Safe for any thread. */
  void wake() {
    if (!wakeQueued.getAndSet(true)) {
      inbox.add(new ConsumeStream.Woken());
    }
  }
}
