package dev.lockstep.client.consumer;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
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

/** Brings what a member reads into line with what it is granted, inside {@link #poll}. */
final class GroupMember implements GroupConsumer {
  /** How long a poll reads before it looks at the grants again. */
  private static final long SLICE_NANOS = MILLISECONDS.toNanos(20);

  /** For each of the last commit and the farewell. Without them, the session times out. */
  private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(5);

  private final ClusterClient cluster;
  private final GroupOptions options;
  private final StreamingConsumer reader;
  private final GroupHeartbeat membership;
  private final AssignedPartitions assignedPartitions;
  private final OffsetCommitter commits;
  private final Runnable closeWithClient = this::close;
  private final AtomicBoolean closing = new AtomicBoolean();

  /** Lost in the middle of a poll, and not yet told to the listener. */
  private final Set<TopicPartition> lost = new LinkedHashSet<>();

  private @Nullable AssignmentListener listener;
  private GroupHeartbeat.Grants followed = GroupHeartbeat.Grants.NONE;
  private boolean polling;
  private boolean closed;

  GroupMember(ClusterClient cluster, ConsumerOptions reading, GroupOptions options) {
    this.cluster = cluster;
    this.options = options;
    reader = new StreamingConsumer(cluster, reading);
    membership = new GroupHeartbeat(cluster, options);
    assignedPartitions = new AssignedPartitions(cluster, reader, options.group());
    commits = new OffsetCommitter(cluster, options);
    cluster.onClose(closeWithClient);
  }

  @Override
  public synchronized void subscribe(Collection<String> topics, AssignmentListener listener) {
    checkOpen();
    checkArgument(!topics.isEmpty(), "Give at least one topic to read.");
    topics.forEach(topic -> cluster.routes().lookUpAfresh(topic, cluster.timeout()));
    this.listener = listener;
    membership.subscribe(topics);
  }

  @Override
  public synchronized Set<TopicPartition> assignment() {
    return AssignedPartitions.partitionsOf(assignedPartitions.where(holding -> true));
  }

  @Override
  public synchronized boolean isAssignmentComplete() {
    return !followed.memberId().isEmpty()
        && followed.equals(membership.grants())
        && assignedPartitions.where(holding -> holding.waiting).isEmpty();
  }

  @Override
  public synchronized List<ConsumerRecord> poll(Duration timeout) {
    checkState(listener != null, "Call subscribe() before poll().");
    checkState(!polling, "An assignment listener cannot poll.");
    long began = System.nanoTime();
    long timeoutNanos = Math.max(0, NANOSECONDS.convert(timeout));
    polling = true;
    try {
      while (true) {
        if (closing.get()) {
          throw ErrorTranslator.closed("consumer");
        }
        tend();
        long timeLeft = timeoutNanos - (System.nanoTime() - began);
        List<ConsumerRecord> records =
            stillOwned(reader.poll(Duration.ofNanos(Math.min(timeLeft, SLICE_NANOS))));
        if (!records.isEmpty() || timeLeft <= SLICE_NANOS) {
          assignedPartitions.notePolled(records);
          return records;
        }
      }
    } finally {
      polling = false;
    }
  }

  private void tend() {
    membership.polled();
    assignedPartitions.noteHandled();
    GroupHeartbeat.Grants grants = membership.grants();
    boolean changed = !grants.equals(followed);
    if (changed) {
      dropLost(grants);
    }
    tellLost();
    if (changed) {
      handOver(
          assignedPartitions.where(holding -> grants.revoked().contains(holding.grant)),
          grants.revoked(),
          options.sessionTimeout());
      assignedPartitions.takeUp(grants);
      followed = grants;
    }
    List<AssignedPartition> fresh = assignedPartitions.startWaiting();
    tell(AssignmentListener::assigned, AssignedPartitions.partitionsOf(fresh));
    fresh.forEach(holding -> holding.start = new Bookmark(assignedPartitions.positionOf(holding)));
    commits.commitIfDue(() -> assignedPartitions.news(holding -> holding.handled));
    membership.check();
  }

  /**
   * The lease may have run out while the records were read. No listener may run with them in hand.
   */
  private List<ConsumerRecord> stillOwned(List<ConsumerRecord> records) {
    GroupHeartbeat.Grants grants = membership.grants();
    if (records.isEmpty() || grants.equals(followed)) {
      return records;
    }
    dropLost(grants);
    return records.stream().filter(record -> !lost.contains(record.topicPartition())).toList();
  }

  private void dropLost(GroupHeartbeat.Grants grants) {
    List<AssignedPartition> gone =
        assignedPartitions.where(holding -> !grants.include(holding.grant));
    if (!gone.isEmpty()) {
      lost.addAll(AssignedPartitions.partitionsOf(gone));
      assignedPartitions.drop(gone, !commits.areAutomatic());
      membership.release(Lists.transform(gone, holding -> holding.grant));
    }
  }

  private void tellLost() {
    Set<TopicPartition> untold = ImmutableSet.copyOf(lost);
    lost.clear();
    tell(AssignmentListener::lost, untold);
  }

  /** The partitions go even if the listener throws, or their next owner would wait for ever. */
  private void handOver(List<AssignedPartition> going, Set<Grant> grants, Duration patience) {
    if (going.isEmpty() && grants.isEmpty()) {
      return;
    }
    try {
      tell(AssignmentListener::revoked, AssignedPartitions.partitionsOf(going));
      if (commits.areAutomatic()) {
        commits.tryCommit(
            Maps.filterKeys(
                assignedPartitions.news(holding -> holding.handled), Set.copyOf(going)::contains),
            patience);
      }
    } finally {
      assignedPartitions.drop(going, !commits.areAutomatic());
      membership.release(grants);
    }
  }

  private void tell(
      BiConsumer<AssignmentListener, Set<TopicPartition>> event, Set<TopicPartition> partitions) {
    if (listener != null && !partitions.isEmpty()) {
      event.accept(listener, partitions);
    }
  }

  @Override
  public synchronized void commit() {
    commits.commit(uncommitted());
  }

  @Override
  public synchronized GroupOffsets offsets() {
    checkState(
        !commits.areAutomatic(), "Build the member with commitManually() to use transactions.");
    return commits.prepare(uncommitted());
  }

  private Map<AssignedPartition, Position> uncommitted() {
    checkOpen();
    assignedPartitions.noteHandled();
    assignedPartitions.checkNoneForfeited();
    return assignedPartitions.news(assignedPartitions::positionOf);
  }

  @Override
  public synchronized void rewind() {
    checkOpen();
    commits.forgetAutomatic();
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
      leave();
    }
  }

  private synchronized void leave() {
    try {
      dropLost(membership.grants());
      tellLost();
      handOver(assignedPartitions.where(holding -> true), Set.of(), CLOSE_PATIENCE);
    } finally {
      closed = true;
      reader.close();
      membership.leave(CLOSE_PATIENCE);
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
