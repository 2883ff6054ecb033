package dev.lockstep.client.consumer;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.common.collect.Collections2;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Maps;
import dev.lockstep.api.v1.GetOffsetResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.TopicRoutes;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A consumer with no thread of its own: all but receiving happens inside {@link #poll}. */
final class StreamingConsumer implements Consumer {
  /** The least time between two checks of the streams, and so the pause before a retry. */
  private static final long CHECK_INTERVAL_NANOS = MILLISECONDS.toNanos(50);

  /** A caller's long absence is not the cluster's: it counts as no more than this. */
  private static final long MAX_COUNTED_GAP_NANOS = SECONDS.toNanos(1);

  private final ClusterClient cluster;
  private final ConsumerOptions options;
  private final ConsumeStreams streams;
  private final UnreadMessages unread;
  private final OffsetLookup offsets;
  private final ConsumerTelemetry telemetry;
  private final Runnable closeWithClient = this::close;
  private volatile Map<TopicPartition, FetchPosition> positions = Map.of();

  private long checkedAtNanos = System.nanoTime();

  /** As of the last check. */
  private boolean allServed;

  /** Whether all were served, and only heartbeats have come since. */
  private boolean atRest;

  private boolean repositioned;
  private volatile boolean closed;

  StreamingConsumer(ClusterClient cluster, ConsumerOptions options) {
    this(cluster, options, Optional.empty());
  }

  StreamingConsumer(ClusterClient cluster, ConsumerOptions options, Optional<String> group) {
    this.cluster = cluster;
    this.options = options;
    this.streams = new ConsumeStreams(cluster, options);
    this.offsets = new OffsetLookup(cluster, options.isolation());
    this.unread = new UnreadMessages(streams);
    this.telemetry = new ConsumerTelemetry(options.observers(), group, this::positions);
    cluster.onClose(closeWithClient);
    telemetry.opened();
  }

  ConsumerTelemetry telemetry() {
    return telemetry;
  }

  @Override
  public List<TopicPartition> partitionsOf(String topic) {
    return cluster.routes().lookUpFresh(topic).partitions();
  }

  @Override
  public void assign(Collection<TopicPartition> partitions) {
    read(partitions, /* reopenDeleted= */ true);
  }

  void read(Collection<TopicPartition> partitions, boolean reopenDeleted) {
    var assigned = new LinkedHashMap<TopicPartition, FetchPosition>();
    for (TopicPartition partition : partitions) {
      FetchPosition kept = positions.get(partition);
      assigned.put(
          partition,
          kept == null || (reopenDeleted && kept.routes.isDeleted()) ? open(partition) : kept);
    }
    positions.values().stream()
        .filter(position -> !position.equals(assigned.get(position.partition)))
        .forEach(streams::disconnect);
    positions = assigned;
    repositioned = true;
  }

  private FetchPosition open(TopicPartition partition) {
    String replica = options.replica();
    TopicRoutes routes =
        replica == null
            ? cluster.routes().lookUp(partition)
            : cluster.routes().lookUpReplica(partition, replica);
    return new FetchPosition(partition, routes);
  }

  @Override
  public void seek(TopicPartition partition, long offset) {
    checkArgument(offset >= 0, "Offsets count from 0, but got %s.", offset);
    move(partition, Position.newBuilder().setOffset(offset).build());
  }

  @Override
  public void seek(Bookmark bookmark) {
    TopicPartition partition = bookmark.partition();
    if (!fetchPosition(partition).routes.id().equals(bookmark.position().getTopicId())) {
      throw new LockstepException(
          Reason.UNKNOWN_TOPIC,
          "The bookmark is from another topic named %s. Read this one from the beginning."
              .formatted(UserText.quote(partition.topic())));
    }
    move(partition, bookmark.position());
  }

  @Override
  public void seekToBeginning(Collection<TopicPartition> partitions) {
    assigned(partitions).forEach(partition -> move(partition, Position.getDefaultInstance()));
  }

  @Override
  public void seekToEnd(Collection<TopicPartition> partitions) {
    offsets.latest(assigned(partitions)).forEach(this::moveToFound);
  }

  @Override
  public void seekToTime(Collection<TopicPartition> partitions, Instant time) {
    offsets.at(assigned(partitions), time).forEach(this::moveToFound);
  }

  private void moveToFound(TopicPartition partition, GetOffsetResponse found) {
    Position.Builder place = Position.newBuilder().setOffset(found.getOffset());
    move(partition, (found.hasCursor() ? place.setCursor(found.getCursor()) : place).build());
  }

  private void move(TopicPartition partition, Position place) {
    FetchPosition position = fetchPosition(partition);
    streams.disconnect(position);
    position.moveTo(place);
    repositioned = true;
  }

  @Override
  public void pause(Collection<TopicPartition> partitions) {
    assigned(partitions).forEach(partition -> streams.setPaused(fetchPosition(partition), true));
  }

  @Override
  public void resume(Collection<TopicPartition> partitions) {
    assigned(partitions).forEach(partition -> streams.setPaused(fetchPosition(partition), false));
  }

  @Override
  public Set<TopicPartition> paused() {
    return ImmutableSet.copyOf(Maps.filterValues(positions, position -> position.paused).keySet());
  }

  @Override
  public long position(TopicPartition partition) {
    FetchPosition position = fetchPosition(partition);
    if (position.offset == FetchPosition.EARLIEST) {
      beginningOffsets(List.of(partition));
    }
    return position.offset;
  }

  @Override
  public Bookmark bookmark(TopicPartition partition) {
    return new Bookmark(fetchPosition(partition).toPosition());
  }

  @Override
  public Map<TopicPartition, Long> beginningOffsets(Collection<TopicPartition> partitions) {
    Map<TopicPartition, Long> earliest = offsetsOf(offsets.earliest(partitions));
    earliest.forEach(
        (partition, offset) -> {
          FetchPosition position = positions.get(partition);
          if (position != null && position.offset == FetchPosition.EARLIEST) {
            position.offset = offset;
          }
        });
    return earliest;
  }

  @Override
  public Map<TopicPartition, Long> endOffsets(Collection<TopicPartition> partitions) {
    Map<TopicPartition, GetOffsetResponse> ends = offsets.latest(partitions);
    ends.forEach(
        (partition, end) -> {
          FetchPosition position = positions.get(partition);
          if (position != null) {
            position.blockingTransaction =
                end.hasBlockingTransaction()
                    ? BlockingTransaction.of(end.getBlockingTransaction())
                    : null;
          }
        });
    return offsetsOf(ends);
  }

  private static Map<TopicPartition, Long> offsetsOf(Map<TopicPartition, GetOffsetResponse> found) {
    return ImmutableMap.copyOf(Maps.transformValues(found, GetOffsetResponse::getOffset));
  }

  @Override
  public Optional<BlockingTransaction> blockingTransaction(TopicPartition partition) {
    return Optional.ofNullable(fetchPosition(partition).blockingTransaction);
  }

  private Collection<TopicPartition> assigned(Collection<TopicPartition> partitions) {
    partitions.forEach(this::fetchPosition);
    return partitions;
  }

  Collection<FetchPosition> positions() {
    return positions.values();
  }

  FetchPosition fetchPosition(TopicPartition partition) {
    FetchPosition position = positions.get(partition);
    if (position == null) {
      throw notAssigned(partition);
    }
    return position;
  }

  static IllegalArgumentException notAssigned(TopicPartition partition) {
    return new IllegalArgumentException("The consumer has not been assigned " + partition + ".");
  }

  @Override
  public List<ConsumerRecord> poll(Duration timeout) {
    return telemetry.poll(() -> pollUnobserved(timeout));
  }

  /** For a group's member, whose own poll is made of many. */
  List<ConsumerRecord> pollUnobserved(Duration timeout) {
    return poll(timeout, /* untilRecords= */ true);
  }

  /** A poll that also returns when a node has sent anything else, which may move positions. */
  List<ConsumerRecord> pollForNews(Duration timeout) {
    return telemetry.poll(() -> poll(timeout, /* untilRecords= */ false));
  }

  /** Has the current poll, or else the next, return without waiting. Safe for any thread. */
  void wake() {
    streams.wake();
  }

  private List<ConsumerRecord> poll(Duration timeout, boolean untilRecords) {
    long began = System.nanoTime();
    long timeoutNanos = Math.max(0, NANOSECONDS.convert(timeout));
    var records = new ArrayList<ConsumerRecord>();
    while (records.isEmpty()) {
      if (closed) {
        throw ErrorTranslator.closed("consumer");
      }
      long now = System.nanoTime();
      if (repositioned || streams.isCheckDue() || now - checkedAtNanos >= CHECK_INTERVAL_NANOS) {
        checkStreams(now);
      }
      MessageReader message = unread.next();
      if (message != null) {
        atRest = false;
        readArrived(message, records);
        continue;
      }
      long timeLeft = timeoutNanos - (now - began);
      ConsumeStream.Event event = streams.next(Math.min(timeLeft, nanosUntilCheck(now)));
      if (event instanceof ConsumeStream.Woken || (event != null && !untilRecords)) {
        timeoutNanos = 0;
      }
      if (event instanceof ConsumeStream.Received received) {
        unread.add(received);
      } else if (event instanceof ConsumeStream.Ended end) {
        atRest = false;
        ended(end.stream(), end.cause());
      } else if (event == null && timeLeft <= 0) {
        break;
      }
    }
    return records;
  }

  private long nanosUntilCheck(long now) {
    return Math.max(CHECK_INTERVAL_NANOS, atRest ? streams.nanosUntilSuspect(now) : 0);
  }

  /** Records that came one by one are in as many messages. */
  private void readArrived(MessageReader first, List<ConsumerRecord> records) {
    // A small message may unpack to far more than one poll should hold.
    long bytesLeft = Limits.MAX_UNCOMPRESSED_BATCH_BYTES;
    MessageReader current = first;
    while (current != null) {
      bytesLeft -= current.readInto(records, options.maxPollRecords(), bytesLeft);
      current = current.isDone() && !records.isEmpty() ? unread.nextArrived() : null;
    }
  }

  /** One that was cut off is opened once more, since the client may have a new token by now. */
  private void ended(ConsumeStream stream, LockstepException cause) {
    boolean refused =
        ErrorTranslator.isAccessDenied(cause)
            && !stream.isAnswered()
            && stream.positions().stream().anyMatch(position -> !position.paused);
    streams.failed(stream, cause);
    if (refused) {
      throw new LockstepException(cause.reason(), cause.getMessage());
    }
  }

  private void checkStreams(long now) {
    long elapsed =
        repositioned || allServed ? 0 : Math.min(now - checkedAtNanos, MAX_COUNTED_GAP_NANOS);
    checkedAtNanos = now;
    repositioned = false;
    streams.checkStreams(positions.values(), now);
    Collection<FetchPosition> wanted =
        Collections2.filter(positions.values(), each -> !each.paused);
    allServed = wanted.stream().allMatch(FetchPosition::isServed);
    atRest = allServed;
    for (FetchPosition position : wanted) {
      if (position.routes.isDeleted()) {
        throw position.routes.deletion();
      }
      // A response for the partition may be queued behind records that the caller has yet to take.
      if (position.stream == null || !position.stream.isAnswered()) {
        position.unservedNanos += elapsed;
      }
      if (position.unservedNanos >= NANOSECONDS.convert(cluster.timeout())) {
        positions.values().forEach(any -> any.unservedNanos = 0);
        throw unavailable(position);
      }
    }
  }

  private LockstepException unavailable(FetchPosition position) {
    LockstepException cause = position.lastFailure;
    // A chosen replica serves with or without a leader.
    if (cause == null || options.replica() == null) {
      cause = position.routes.explain(position.partition.partition(), cause);
    }
    return ErrorTranslator.cannot(
        "read " + position.partition, ErrorTranslator.timedOut(cluster.timeout(), cause));
  }

  @Override
  public void close() {
    closed = true;
    streams.close();
    telemetry.closed();
    cluster.removeOnClose(closeWithClient);
  }
}
