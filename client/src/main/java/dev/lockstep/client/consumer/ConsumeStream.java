package dev.lockstep.client.consumer;

import static com.google.common.util.concurrent.MoreExecutors.directExecutor;

import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.NodeConnection;
import io.grpc.ClientCall;
import io.grpc.ClientStreamTracer;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;

/**
 * One {@code Consume} call. It puts what it receives in an inbox, no faster than that is emptied.
 */
final class ConsumeStream {
  /** One to decode while the next arrives. */
  private static final int MESSAGES_AHEAD = 2;

  /** Small messages are taken in up to this size in all, so that one poll can return many. */
  private static final int BYTES_AHEAD = 2 << 20;

  /** About what a parsed part takes on the heap beside its bytes. */
  private static final int PART_BYTES = 512;

  private static final MethodDescriptor<ConsumeRequest, ReceivedMessage> CONSUME =
      LogGrpc.getConsumeMethod().toBuilder(
              LogGrpc.getConsumeMethod().getRequestMarshaller(), new ReceivedMessage.Parser())
          .build();

  /** What a stream puts in the inbox. */
  sealed interface Event {}

  record Received(ConsumeStream stream, ReceivedMessage message) implements Event {}

  record Ended(ConsumeStream stream, LockstepException cause) implements Event {}

  /** Ends the wait of a poll, whose caller has something else to look at. */
  record Woken() implements Event {}

  private final NodeConnection node;
  private final List<FetchPosition> positions;
  private final Context.CancellableContext context;
  private final ClientCall<ConsumeRequest, ReceivedMessage> call;

  private volatile long quietSinceNanos = System.nanoTime();
  private volatile boolean answered;

  // Under the lock: the messages that are not begun, and whether another is asked for.
  private int unread;
  private long unreadBytes;
  private boolean requested;

  /** Under the lock: those, and the one being read. */
  private final Queue<ReceivedMessage> held = new ArrayDeque<>();

  ConsumeStream(NodeConnection node, List<FetchPosition> positions, Context consumer) {
    this.node = node;
    this.positions = List.copyOf(positions);
    this.context = consumer.withCancellation();
    this.call = node.newCall(CONSUME, context, new ReceiveTracker());
  }

  void start(ConsumerOptions options, Queue<Event> inbox) {
    var request =
        ConsumeRequest.newBuilder()
            .setEncoded(true)
            .setIsolation(options.isolation().toWire())
            .setMaxBytes(options.fetchBytes())
            .setAnyRole(options.replica() != null);
    for (FetchPosition position : positions) {
      position.stream = this;
      request.addPositions(position.toPosition());
    }
    context.addListener(cancelled -> releaseAll(), directExecutor());
    call.start(
        new ClientCall.Listener<>() {
          @Override
          public void onMessage(ReceivedMessage message) {
            answered = true;
            arrived(message, inbox);
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            inbox.add(
                new Ended(
                    ConsumeStream.this, ErrorTranslator.of(node, status.asException(trailers))));
          }
        },
        new Metadata());
    requestIfRoom();
    call.sendMessage(request.build());
    call.halfClose();
    quietSinceNanos = System.nanoTime();
  }

  NodeConnection node() {
    return node;
  }

  FetchPosition positionAt(int positionIndex) {
    return positions.get(positionIndex);
  }

  /** Those that have not left for another stream. */
  List<FetchPosition> positions() {
    return positions.stream().filter(this::feeds).toList();
  }

  /** Whether all its partitions are, so that its messages can wait without holding up another. */
  boolean isPaused() {
    boolean any = false;
    for (FetchPosition position : positions) {
      if (feeds(position)) {
        if (!position.paused) {
          return false;
        }
        any = true;
      }
    }
    return any;
  }

  boolean feeds(FetchPosition position) {
    return equals(position.stream);
  }

  /** Call when the reading of a message begins. */
  synchronized void taken(ReceivedMessage message) {
    quietSinceNanos = System.nanoTime();
    unread--;
    unreadBytes -= weight(message.response());
    requestIfRoom();
  }

  /** Call when all of a message has been read. */
  void release(ReceivedMessage message) {
    synchronized (this) {
      held.remove(message);
    }
    message.close();
  }

  /** Closes them outside the lock, which whoever is reading one may want. */
  private void releaseAll() {
    List<ReceivedMessage> all;
    synchronized (this) {
      all = List.copyOf(held);
    }
    all.forEach(this::release);
  }

  private synchronized void arrived(ReceivedMessage message, Queue<Event> inbox) {
    if (context.isCancelled()) {
      message.close();
      return;
    }
    held.add(message);
    requested = false;
    unread++;
    unreadBytes += weight(message.response());
    inbox.add(new Received(this, message));
    requestIfRoom();
  }

  private synchronized void requestIfRoom() {
    if (!requested && (unread < MESSAGES_AHEAD || unreadBytes < BYTES_AHEAD)) {
      requested = true;
      call.request(1);
    }
  }

  private static long weight(ConsumeResponse message) {
    return message.getSerializedSize() + (long) PART_BYTES * (1 + message.getPartsCount());
  }

  /** Whether the node has begun to answer, however long the answer takes to arrive and be read. */
  boolean isAnswered() {
    return answered;
  }

  /** For how long the node has sent nothing although it was free to. */
  synchronized long silenceNanos(long now) {
    return unread > 0 ? 0 : now - quietSinceNanos;
  }

  void cancel() {
    positions().forEach(FetchPosition::detach);
    context.cancel(null);
  }

  /** Notices each piece of a message, since on a slow link a whole one takes long. */
  private final class ReceiveTracker extends ClientStreamTracer {
    @Override
    public void inboundWireSize(long bytes) {
      quietSinceNanos = System.nanoTime();
      answered = true;
    }
  }
}
