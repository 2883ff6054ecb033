package dev.lockstep.client.producer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.producer.PartitionWriter.Work;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.NodeConnection;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Takes turns among the partitions that one node leads, and packs their batches into messages. */
final class NodeSender {
  /** A message ends with the batch that passes this size, which keeps it below gRPC's limit. */
  private static final int MESSAGE_TARGET_BYTES = 512 << 10;

  /** More than the topic's name and id, the sequence and the framing of one item. */
  private static final int ITEM_OVERHEAD_BYTES = 400;

  /** With this many messages on their way, batches that are not full wait, and grow. */
  private static final int MAX_MESSAGES_BEFORE_PARTIAL = 2;

  private static final long REOPEN_DELAY_NANOS = MILLISECONDS.toNanos(50);

  private final NodeConnection node;
  private final Sender sender;
  private final Set<PartitionWriter> due = new LinkedHashSet<>();
  private final Set<PartitionWriter> partial = new LinkedHashSet<>();
  private final Set<PartitionWriter> early = new LinkedHashSet<>();
  private @Nullable ProduceStream stream;
  private @Nullable LockstepException failure;
  private long failedAtNanos;
  private OptionalLong throttledUntilNanos = OptionalLong.empty();

  NodeSender(NodeConnection node, Sender sender) {
    this.node = node;
    this.sender = sender;
  }

  NodeConnection node() {
    return node;
  }

  /** Why the last stream broke, unless a later one has connected. */
  @Nullable LockstepException failure() {
    return failure;
  }

  boolean isStalled(long now) {
    return failure != null
        || (stream != null && stream.silenceNanos(now) > ClusterClient.HEDGE_DELAY.toNanos());
  }

  void throttledUntil(long nanos) {
    throttledUntilNanos = OptionalLong.of(nanos);
  }

  /** The pause may end long before its time, as when the quota is raised or the node stops. */
  void throttleEnded(long now) {
    if (hasThrottledWithin(0, now)) {
      throttledUntil(now);
    }
  }

  /**
   * Whether the node has held the caller to its quota within this time. Waiting is then no fault.
   */
  boolean hasThrottledWithin(long nanos, long now) {
    return throttledUntilNanos.isPresent() && now - throttledUntilNanos.getAsLong() < nanos;
  }

  void offer(PartitionWriter writer, Work work) {
    switch (work) {
      case EARLY -> early.add(writer);
      case PARTIAL -> partial.add(writer);
      case DUE -> due.add(writer);
      case NONE -> {}
    }
  }

  /** Sends as much as the connection will take. */
  void send(long now) {
    if (due.isEmpty() && partial.isEmpty()) {
      return;
    }
    if (stream == null && (failure == null || now - failedAtNanos > REOPEN_DELAY_NANOS)) {
      stream = new ProduceStream(node, sender, now);
    }
    // A stream is ready only on a live connection, so a batch held here is known to be unwritten.
    while (stream != null && stream.isReady()) {
      failure = null;

      boolean takePartial = stream.recent().count(now) < MAX_MESSAGES_BEFORE_PARTIAL;
      Message message = gather(takePartial, now);
      if (message.attempts.isEmpty()) {
        return;
      }
      stream.send(message.attempts, now);
    }
  }

  private Message gather(boolean takePartial, long now) {
    var message = new Message();
    if (takePartial && message.takeFrom(partial, Work.PARTIAL, now)) {
      // They would each need a message of their own in a moment.
      message.takeFrom(early, Work.EARLY, now);
    }
    message.takeFrom(due, Work.DUE, now);
    return message;
  }

  void tick(long now) {
    if (stream != null && !hasThrottledWithin(ProduceStream.STUCK_NANOS, now)) {
      stream.breakIfStuck(now);
    }
  }

  void streamEnded(LockstepException cause, long now) {
    stream = null;
    throttleEnded(now);
    failure = cause;
    failedAtNanos = now;
  }

  void close() {
    if (stream != null) {
      stream.cancel();
    }
  }

  private final class Message {
    final List<SendAttempt> attempts = new ArrayList<>();
    private int bytes;

    /** Takes work that is at least so urgent, and returns whether there was any. */
    boolean takeFrom(Set<PartitionWriter> line, Work least, long now) {
      int before = attempts.size();
      while (!line.isEmpty()
          && bytes < MESSAGE_TARGET_BYTES
          && attempts.size() < Limits.MAX_ITEMS_PER_STREAM_MESSAGE) {
        PartitionWriter writer = line.iterator().next();
        line.remove(writer);
        Work work = writer.workFor(NodeSender.this, now);
        if (work.compareTo(least) >= 0) {
          SendAttempt attempt = writer.beginAttempt(now);
          attempts.add(attempt);
          bytes += attempt.inFlight().batch.encode().getPayload().size() + ITEM_OVERHEAD_BYTES;
          work = writer.workFor(NodeSender.this, now);
        }
        offer(writer, work);
      }
      return attempts.size() > before;
    }
  }
}
