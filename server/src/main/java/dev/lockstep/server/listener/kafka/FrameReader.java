package dev.lockstep.server.listener.kafka;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.primitives.Ints;
import dev.lockstep.server.listener.kafka.api.ProtocolViolation;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a connection's bytes into requests. Each is charged before it is allocated. For the event
 * loop alone.
 */
final class FrameReader {
  /**
   * A request on the heap, where its batches can stay until they are stored.
   *
   * @param budget has been charged its length
   */
  record Frame(ByteBuffer bytes, ByteBudget budget) {}

  /** The type and the major version of the record with which TLS begins. */
  private static final int TLS_HANDSHAKE = 0x1603;

  /** Reading stops while any are left, so these are little more than one read. */
  private final Queue<ByteBuf> unread = new ArrayDeque<>();

  private final ByteBuffer length = ByteBuffer.allocate(Integer.BYTES);
  private final Runnable onRoom;
  private @Nullable Frame partial;
  private @Nullable ByteBudget awaited;
  private long beganNanos;

  /**
   * @param onRoom run, on any thread, once a budget that was spent has room
   */
  FrameReader(Runnable onRoom) {
    this.onRoom = onRoom;
  }

  void add(ByteBuf bytes) {
    unread.add(bytes);
  }

  boolean hasUnread() {
    return !unread.isEmpty();
  }

  /** How long the client has taken over a request that is charged and not complete. */
  Duration partialFor() {
    return partial == null ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - beganNanos);
  }

  /**
   * The next request, if all of it has come.
   *
   * @throws ProtocolViolation if it is beyond the limit
   */
  Optional<Frame> next(ByteBudget budget, int maxBytes) {
    if (partial == null) {
      if (!fill(length)) {
        return Optional.empty();
      }
      int size = length.getInt(0);
      if (size < 0 || size > maxBytes) {
        throw new ProtocolViolation(explainLength(size, maxBytes));
      }
      if (!budget.hasRoom()) {
        awaited = budget;
        budget.whenRoom(onRoom);
        return Optional.empty();
      }
      budget.charge(size);
      partial = new Frame(ByteBuffer.allocate(size), budget);
      beganNanos = System.nanoTime();
    }
    Frame frame = partial;
    if (!fill(frame.bytes())) {
      return Optional.empty();
    }
    partial = null;
    length.clear();
    frame.bytes().flip();
    return Optional.of(frame);
  }

  /** The first four bytes of another protocol read as a length beyond any limit. */
  private static String explainLength(int size, int maxBytes) {
    if (size >>> Short.SIZE == TLS_HANDSHAKE) {
      return "It uses TLS, and this node does not: set security.protocol to PLAINTEXT.";
    }
    return switch (new String(Ints.toByteArray(size), US_ASCII)) {
      case "PRI " -> "It speaks gRPC, which this node serves at the address in --listen.";
      case "GET ", "HEAD", "POST" ->
          "It speaks HTTP, which this node serves at the address in --http.";
      default ->
          "A request is %s bytes, and the limit is %s."
              .formatted(Integer.toUnsignedString(size), maxBytes);
    };
  }

  private boolean fill(ByteBuffer target) {
    while (target.hasRemaining() && !unread.isEmpty()) {
      ByteBuf source = unread.element();
      int count = Math.min(target.remaining(), source.readableBytes());
      source.readBytes(target.slice().limit(count));
      target.position(target.position() + count);
      if (!source.isReadable()) {
        unread.remove().release();
      }
    }
    return !target.hasRemaining();
  }

  void close() {
    unread.forEach(ByteBuf::release);
    unread.clear();
    if (partial != null) {
      partial.budget().release(partial.bytes().capacity());
      partial = null;
    }
    if (awaited != null) {
      awaited.forget(onRoom);
    }
  }
}
