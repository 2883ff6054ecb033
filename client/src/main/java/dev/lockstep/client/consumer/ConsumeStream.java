package dev.lockstep.client.consumer;

import com.google.common.io.ByteStreams;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.NodeConnection;
import io.grpc.ClientCall;
import io.grpc.ClientStreamTracer;
import io.grpc.Context;
import io.grpc.KnownLength;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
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

  private static final MethodDescriptor<ConsumeRequest, ConsumeResponse> CONSUME =
      LogGrpc.getConsumeMethod().toBuilder().setResponseMarshaller(new SharingParser()).build();

  /** What a stream puts in the inbox. */
  sealed interface Event {}

  record Received(ConsumeStream stream, ConsumeResponse message) implements Event {}

  record Ended(ConsumeStream stream, LockstepException cause) implements Event {}

  /** Ends the wait of a poll, whose caller has something else to look at. */
  record Woken() implements Event {}

  private final NodeConnection node;
  private final List<FetchPosition> positions;
  private final Context.CancellableContext context;
  private final ClientCall<ConsumeRequest, ConsumeResponse> call;

  private volatile long quietSinceNanos = System.nanoTime();
  private volatile boolean answered;

  // Under the lock: the messages in the inbox, and whether another is asked for.
  private int unread;
  private long unreadBytes;
  private boolean requested;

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
    call.start(
        new ClientCall.Listener<>() {
          @Override
          public void onMessage(ConsumeResponse message) {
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

  boolean feeds(FetchPosition position) {
    return equals(position.stream);
  }

  /** Call when a message leaves the inbox. */
  synchronized void taken(ConsumeResponse message) {
    quietSinceNanos = System.nanoTime();
    unread--;
    unreadBytes -= weight(message);
    requestIfRoom();
  }

  private synchronized void arrived(ConsumeResponse message, Queue<Event> inbox) {
    requested = false;
    unread++;
    unreadBytes += weight(message);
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

  /** Lets payloads share the message's array, where gRPC's own parser copies each again. */
  private static final class SharingParser implements MethodDescriptor.Marshaller<ConsumeResponse> {
    @Override
    public InputStream stream(ConsumeResponse message) {
      return message.toByteString().newInput();
    }

    @Override
    public ConsumeResponse parse(InputStream stream) {
      try {
        CodedInputStream in = UnsafeByteOperations.unsafeWrap(readAll(stream)).newCodedInput();
        in.enableAliasing(true);
        return ConsumeResponse.parseFrom(in);
      } catch (IOException e) {
        throw Status.INTERNAL.withCause(e).asRuntimeException();
      }
    }

    private static byte[] readAll(InputStream stream) throws IOException {
      if (!(stream instanceof KnownLength)) {
        return stream.readAllBytes();
      }
      var bytes = new byte[stream.available()];
      ByteStreams.readFully(stream, bytes);
      return bytes;
    }
  }
}
