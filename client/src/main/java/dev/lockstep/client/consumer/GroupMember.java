package dev.lockstep.client.consumer;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.primitives.Longs;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Applies each rebalance to what a member reads, inside {@link #poll}. */
final class GroupMember implements GroupConsumer {
  /** How often a poll looks again while a rebalance, or a commit that is overdue, is under way. */
  private static final long MIN_SLICE_NANOS = MILLISECONDS.toNanos(20);

  /** For each of the last commit and the leave request. Without them, the session times out. */
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(5);

  private final ClusterClient cluster;
  private final GroupOptions options;
  private final StreamingConsumer reader;
  private final GroupHeartbeat heartbeat;
  private final AssignedPartitions assignedPartitions;
  private final OffsetCommitter committer;
  private final Runnable closeWithClient = this::close;
  private final AtomicBoolean closing = new AtomicBoolean();

  /** Lost in the middle of a poll, and not yet reported to the listener. */
  private final Set<TopicPartition> lost = new LinkedHashSet<>();

  private @Nullable AssignmentListener listener;
  private GroupHeartbeat.Grants followed = GroupHeartbeat.Grants.NONE;
  private boolean polling;
  private boolean closed;

  GroupMember(ClusterClient cluster, ConsumerOptions reading, GroupOptions options) {
    this.cluster = cluster;
    this.options = options;
    reader = new StreamingConsumer(cluster, reading, Optional.of(options.group()));
    heartbeat = new GroupHeartbeat(cluster, options, reader::wake);
    assignedPartitions = new AssignedPartitions(cluster, reader, options.group());
    committer = new OffsetCommitter(cluster, options, reader.telemetry());
    cluster.onClose(closeWithClient);
  }

  @Override
  public synchronized void subscribe(Collection<String> topics, AssignmentListener listener) {
    checkOpen();
    checkArgument(!topics.isEmpty(), "Give at least one topic to read.");
    topics.forEach(topic -> cluster.routes().lookUpFresh(topic));
    this.listener = listener;
    heartbeat.subscribe(topics);
  }

  @Override
  public synchronized Set<TopicPartition> assignment() {
    return AssignedPartitions.partitionsOf(assignedPartitions.where(assigned -> true));
  }

  @Override
  public synchronized boolean isAssignmentComplete() {
    return !followed.memberId().isEmpty()
        && followed.equals(heartbeat.grants())
        && assignedPartitions.where(assigned -> assigned.waiting).isEmpty();
  }

  @Override
  public synchronized List<ConsumerRecord> poll(Duration timeout) {
    checkState(listener != null, "Call subscribe() before poll().");
    checkState(!polling, "An assignment listener cannot poll.");
    return reader.telemetry().poll(() -> rebalanceAndRead(timeout));
  }

  private List<ConsumerRecord> rebalanceAndRead(Duration timeout) {
    long began = System.nanoTime();
    long timeoutNanos = Math.max(0, NANOSECONDS.convert(timeout));
    polling = true;
    try {
      while (true) {
        if (closing.get()) {
          throw ErrorTranslator.closed("consumer");
        }
        rebalance();
        long timeLeft = timeoutNanos - (System.nanoTime() - began);
        List<ConsumerRecord> records =
            stillOwned(reader.pollUnobserved(Duration.ofNanos(Math.min(timeLeft, sliceNanos()))));
        if (!records.isEmpty() || System.nanoTime() - began >= timeoutNanos) {
          assignedPartitions.notePolled(records);
          // The wait may have been long, and does not count as the caller's time between polls.
          heartbeat.polled();
          return records;
        }
      }
    } finally {
      polling = false;
    }
  }

  /** How long nothing needs attention, unless the reader is woken. */
  private long sliceNanos() {
    if (!followed.equals(heartbeat.grants())
        || !lost.isEmpty()
        || !assignedPartitions.where(assigned -> assigned.waiting).isEmpty()) {
      return MIN_SLICE_NANOS;
    }
    return Math.max(
        MIN_SLICE_NANOS,
        Longs.min(
            followed.memberId().isEmpty() ? Long.MAX_VALUE : heartbeat.leaseLeftNanos(),
            committer.nanosUntilDue(),
            NANOSECONDS.convert(options.maxPollInterval()) / 2));
  }

  private void rebalance() {
    heartbeat.polled();
    assignedPartitions.noteHandled();
    GroupHeartbeat.Grants grants = heartbeat.grants();
    boolean changed = !grants.equals(followed);
    if (changed) {
      dropLost(grants);
    }
    notifyLost();
    if (changed) {
      revoke(
          assignedPartitions.where(assigned -> grants.revoked().contains(assigned.grant)),
          grants.revoked(),
          options.sessionTimeout());
      assignedPartitions.addGranted(grants);
      followed = grants;
    }
    List<AssignedPartition> fresh = assignedPartitions.startWaiting();
    notifyListener(AssignmentListener::assigned, AssignedPartitions.partitionsOf(fresh));
    fresh.forEach(
        assigned -> assigned.start = new Bookmark(assignedPartitions.positionOf(assigned)));
    committer.commitIfDue(() -> assignedPartitions.uncommitted(assigned -> assigned.handled));
    heartbeat.check();
  }

  /**
   * The lease may have run out while the records were read. No listener may run with them in hand.
   */
  private List<ConsumerRecord> stillOwned(List<ConsumerRecord> records) {
    GroupHeartbeat.Grants grants = heartbeat.grants();
    if (records.isEmpty() || grants.equals(followed)) {
      return records;
    }
    dropLost(grants);
    return records.stream().filter(record -> !lost.contains(record.topicPartition())).toList();
  }

  private void dropLost(GroupHeartbeat.Grants grants) {
    List<AssignedPartition> gone =
        assignedPartitions.where(assigned -> !grants.include(assigned.grant));
    if (!gone.isEmpty()) {
      lost.addAll(AssignedPartitions.partitionsOf(gone));
      assignedPartitions.drop(gone, !committer.areAutomatic());
      heartbeat.release(Lists.transform(gone, assigned -> assigned.grant));
    }
  }

  private void notifyLost() {
    Set<TopicPartition> unreported = ImmutableSet.copyOf(lost);
    lost.clear();
    notifyListener(AssignmentListener::lost, unreported);
  }

  /** The partitions go even if the listener throws, or their next owner would wait for ever. */
  private void revoke(List<AssignedPartition> revoking, Set<Grant> grants, Duration timeout) {
    if (revoking.isEmpty() && grants.isEmpty()) {
      return;
    }
    try {
      notifyListener(AssignmentListener::revoked, AssignedPartitions.partitionsOf(revoking));
      if (committer.areAutomatic()) {
        committer.tryCommit(
            Maps.filterKeys(
                assignedPartitions.uncommitted(assigned -> assigned.handled),
                Set.copyOf(revoking)::contains),
            timeout);
      }
    } finally {
      assignedPartitions.drop(revoking, !committer.areAutomatic());
      heartbeat.release(grants);
    }
  }

  private void notifyListener(
      BiConsumer<AssignmentListener, Set<TopicPartition>> event, Set<TopicPartition> partitions) {
    if (listener != null && !partitions.isEmpty()) {
      event.accept(listener, partitions);
    }
  }

  @Override
  public synchronized void commit() {
    committer.commit(uncommitted());
  }

  @Override
  public synchronized GroupOffsets offsets() {
    checkState(
        !committer.areAutomatic(), "Build the member with commitManually() to use transactions.");
    return committer.prepare(uncommitted());
  }

  private Map<AssignedPartition, Position> uncommitted() {
    checkOpen();
    assignedPartitions.noteHandled();
    assignedPartitions.checkNothingLost();
    return assignedPartitions.uncommitted(assignedPartitions::positionOf);
  }

  @Override
  public synchronized void rewind() {
    checkOpen();
    committer.forgetAutomatic();
    assignedPartitions.rewind();
  }

  private void checkOpen() {
    if (closed) {
      throw ErrorTranslator.closed("consumer");
    }
  }

  @Override
  public void close() {
    if (!closing.getAndSet(true)) {
      reader.wake();
      leave();
    }
  }

  private synchronized void leave() {
    try {
      dropLost(heartbeat.grants());
      notifyLost();
      revoke(assignedPartitions.where(assigned -> true), Set.of(), CLOSE_TIMEOUT);
    } finally {
      closed = true;
      reader.close();
      heartbeat.leave(CLOSE_TIMEOUT);
      cluster.removeOnClose(closeWithClient);
    }
  }

  @Override
  public synchronized void seek(TopicPartition partition, long offset) {
    reader.seek(partition, offset);
  }

  @Override
  public synchronized void seek(Bookmark bookmark) {
    reader.seek(bookmark);
  }

  @Override
  public synchronized void seekToBeginning(Collection<TopicPartition> partitions) {
    reader.seekToBeginning(partitions);
  }

  @Override
  public synchronized void seekToEnd(Collection<TopicPartition> partitions) {
    reader.seekToEnd(partitions);
  }

  @Override
  public synchronized void seekToTime(Collection<TopicPartition> partitions, Instant time) {
    reader.seekToTime(partitions, time);
  }

  @Override
  public synchronized void pause(Collection<TopicPartition> partitions) {
    assignedPartitions.setPaused(partitions, true);
  }

  @Override
  public synchronized void resume(Collection<TopicPartition> partitions) {
    assignedPartitions.setPaused(partitions, false);
  }

  @Override
  public synchronized Set<TopicPartition> paused() {
    return AssignedPartitions.partitionsOf(assignedPartitions.where(assigned -> assigned.paused));
  }

  @Override
  public synchronized long position(TopicPartition partition) {
    return reader.position(partition);
  }

  @Override
  public synchronized Bookmark bookmark(TopicPartition partition) {
    return reader.bookmark(partition);
  }

  @Override
  public synchronized Optional<BlockingTransaction> blockingTransaction(TopicPartition partition) {
    return reader.blockingTransaction(partition);
  }

  @Override
  public synchronized Map<TopicPartition, Long> beginningOffsets(
      Collection<TopicPartition> partitions) {
    return reader.beginningOffsets(partitions);
  }

  @Override
  public synchronized Map<TopicPartition, Long> endOffsets(Collection<TopicPartition> partitions) {
    return reader.endOffsets(partitions);
  }
}
