package dev.lockstep.client.producer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.producer.PartitionWriter.Work;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.NodeConnection;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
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
  private @Nullable ProduceStream stream;
  private @Nullable LockstepException failure;
  private long failedAtNanos;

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

  void offer(PartitionWriter writer, Work work) {
    if (work != Work.NONE) {
      (work == Work.DUE ? due : partial).add(writer);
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
      boolean takePartial = stream.recentMessages(now) < MAX_MESSAGES_BEFORE_PARTIAL;
      List<SendAttempt> message = gather(takePartial, now);
      if (message.isEmpty()) {
        return;
      }
      stream.send(message, now);
    }
  }

  private List<SendAttempt> gather(boolean takePartial, long now) {
    var message = new ArrayList<SendAttempt>();
    int bytes = 0;
    while (bytes < MESSAGE_TARGET_BYTES && message.size() < Limits.MAX_ITEMS_PER_STREAM_MESSAGE) {
      Iterator<PartitionWriter> line =
          (takePartial && !partial.isEmpty() ? partial : due).iterator();
      if (!line.hasNext()) {
        break;
      }
      PartitionWriter writer = line.next();
      line.remove();
      Work work = writer.workFor(this, now);
      if (work == Work.DUE || (work == Work.PARTIAL && takePartial)) {
        SendAttempt attempt = writer.beginAttempt(now);
        message.add(attempt);
        bytes += attempt.inFlight().batch.encode().getPayload().size() + ITEM_OVERHEAD_BYTES;
        work = writer.workFor(this, now);
      }
      offer(writer, work);
    }
    return message;
  }

  void tick(long now) {
    if (stream != null) {
      stream.breakIfStuck(now);
    }
  }

  void streamEnded(LockstepException cause, long now) {
    stream = null;
    failure = cause;
    failedAtNanos = now;
  }

  void close() {
    if (stream != null) {
      stream.cancel();
    }
  }
}
