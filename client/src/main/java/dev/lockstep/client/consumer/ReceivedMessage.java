package dev.lockstep.client.consumer;

import com.google.common.io.ByteStreams;
import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.api.v1.ConsumeResponse;
import io.grpc.Detachable;
import io.grpc.HasByteBuffer;
import io.grpc.KnownLength;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Objects;
import java.util.function.LongSupplier;

/**
 * A message of a stream. The payloads of a large one stay in the buffers that the socket was read
 * into, so that a value is copied once, into its record. Closing it gives those back.
 */
final class ReceivedMessage implements AutoCloseable {
  /** A smaller message could hold on to many times its size in buffers, and is copied. */
  private static final int MIN_BORROWED_BYTES = 128 << 10;

  private final ConsumeResponse response;
  private final InputStream buffers;
  private boolean closed;

  private ReceivedMessage(ConsumeResponse response, InputStream buffers) {
    this.response = response;
    this.buffers = buffers;
  }

  /** Look at its payloads only within {@link #readUnlessClosed}. */
  ConsumeResponse response() {
    return response;
  }

  /** Another thread may be closing the consumer. Returns what the read does, or else 0. */
  synchronized long readUnlessClosed(LongSupplier read) {
    return closed ? 0 : read.getAsLong();
  }

  synchronized boolean isClosed() {
    return closed;
  }

  @Override
  public synchronized void close() {
    try {
      if (!closed) {
        closed = true;
        buffers.close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Lets payloads share the message's bytes, where gRPC's own parser copies each twice. */
  static final class Parser implements MethodDescriptor.Marshaller<ReceivedMessage> {
    @Override
    public InputStream stream(ReceivedMessage message) {
      return message.response.toByteString().newInput();
    }

    @Override
    public ReceivedMessage parse(InputStream stream) {
      try {
        return canBorrow(stream)
            ? borrow(((Detachable) stream).detach())
            : new ReceivedMessage(parseSharing(copy(stream)), InputStream.nullInputStream());
      } catch (IOException e) {
        throw Status.INTERNAL.withCause(e).asRuntimeException();
      }
    }

    private static boolean canBorrow(InputStream stream) throws IOException {
      return stream instanceof Detachable
          && stream instanceof KnownLength
          && stream.available() >= MIN_BORROWED_BYTES
          && stream instanceof HasByteBuffer pieces
          && pieces.byteBufferSupported()
          && stream.markSupported();
    }

    private static ReceivedMessage borrow(InputStream buffers) throws IOException {
      try {
        ByteString bytes = viewOf(buffers);
        ConsumeResponse response = parseSharing(bytes);
        // A cursor outlives its message, and a later release may put bytes into it.
        boolean cursorsShare =
            response.getPartsList().stream()
                .anyMatch(
                    p -> p.getRecords().getCursor().getUnknownFields().getSerializedSize() > 0);
        return new ReceivedMessage(
            cursorsShare ? ConsumeResponse.parseFrom(bytes.toByteArray()) : response, buffers);
      } catch (IOException | RuntimeException e) {
        buffers.close();
        throw e;
      }
    }

    private static ByteString viewOf(InputStream buffers) throws IOException {
      // Or each buffer would be given back as it is skipped.
      buffers.mark(buffers.available());
      var pieces = new ArrayList<ByteString>();
      while (buffers.available() > 0) {
        ByteBuffer piece = Objects.requireNonNull(((HasByteBuffer) buffers).getByteBuffer());
        pieces.add(UnsafeByteOperations.unsafeWrap(piece));
        var unused = buffers.skip(piece.remaining());
      }
      return ByteString.copyFrom(pieces);
    }

    private static ByteString copy(InputStream stream) throws IOException {
      if (!(stream instanceof KnownLength)) {
        return UnsafeByteOperations.unsafeWrap(stream.readAllBytes());
      }
      var bytes = new byte[stream.available()];
      ByteStreams.readFully(stream, bytes);
      return UnsafeByteOperations.unsafeWrap(bytes);
    }

    private static ConsumeResponse parseSharing(ByteString bytes) throws IOException {
      CodedInputStream in = bytes.newCodedInput();
      in.enableAliasing(true);
      return ConsumeResponse.parseFrom(in);
    }
  }
}
