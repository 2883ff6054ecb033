package dev.lockstep.server.listener.kafka;

import static com.google.common.base.Preconditions.checkState;

import com.google.protobuf.ByteString;
import dev.lockstep.server.listener.kafka.api.FetchedRecords;
import dev.lockstep.server.listener.kafka.api.ProtocolViolation;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.protocol.Writable;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.ResponseHeader;

/**
 * What is sent for one request.
 *
 * @param size negative if nothing is
 * @param recordBytes the part of the size that the broker has found room for
 * @param lentBytes the part of that which is sent from the broker's own buffers
 * @param closes whether the connection ends with it
 */
record Reply(int size, int recordBytes, int lentBytes, Consumer<Writable> body, boolean closes) {
  private static final int MAX_BYTES = 64 << 20;

  static final Reply NONE = new Reply(-1, 0, 0, output -> {}, /* closes= */ false);

  static Reply of(RequestHeader request, ApiMessage response, short version, boolean closes) {
    ResponseHeader header = request.toResponseHeader();
    var cache = new ObjectSerializationCache();
    int bodyBytes = response.size(cache, version);
    if (bodyBytes < 0 || bodyBytes > MAX_BYTES) {
      throw new ProtocolViolation(
          "The answer to %s would be more than %s bytes. Ask for less at once."
              .formatted(request.apiKey().name, MAX_BYTES));
    }
    List<BaseRecords> records = recordsOf(response);
    return new Reply(
        header.data().size(cache, header.headerVersion()) + bodyBytes,
        records.stream().mapToInt(BaseRecords::sizeInBytes).sum(),
        records.stream().mapToInt(Reply::lentBytesOf).sum(),
        output -> {
          header.data().write(output, cache, header.headerVersion());
          response.write(output, cache, version);
        },
        closes);
  }

  private static List<BaseRecords> recordsOf(ApiMessage response) {
    return response instanceof FetchResponseData fetched
        ? fetched.responses().stream()
            .flatMap(topic -> topic.partitions().stream())
            .map(FetchResponseData.PartitionData::records)
            .filter(Objects::nonNull)
            .toList()
        : List.of();
  }

  private static int lentBytesOf(BaseRecords records) {
    return records instanceof FetchedRecords fetched
        ? fetched.pieces().stream().filter(Reply::isLent).mapToInt(ByteString::size).sum()
        : 0;
  }

  /** What is on the heap must be copied on its way to a socket anyway. */
  private static boolean isLent(ByteString piece) {
    return piece.asReadOnlyByteBuffer().isDirect();
  }

  /** How much {@link #encode} allocates. */
  int ownBytes() {
    return Integer.BYTES + size - lentBytes;
  }

  /** The size and the body. The lent bytes are not copied, and must stay until it is written. */
  ByteBuf encode(ByteBufAllocator allocator) {
    ByteBuf own = allocator.ioBuffer(ownBytes(), ownBytes());
    try {
      List<Lent> lent = writeOwn(own.nioBuffer(0, ownBytes()));
      own.writerIndex(ownBytes());
      if (lent.isEmpty()) {
        return own.retain();
      }
      CompositeByteBuf whole = allocator.compositeDirectBuffer(Integer.MAX_VALUE);
      for (Lent piece : lent) {
        whole.addComponent(true, own.readRetainedSlice(piece.at() - own.readerIndex()));
        whole.addComponent(true, Unpooled.wrappedBuffer(piece.bytes().asReadOnlyByteBuffer()));
      }
      return whole.addComponent(true, own.retainedSlice());
    } finally {
      own.release();
    }
  }

  /** Bytes that belong at a position among the reply's own. */
  private record Lent(int at, ByteString bytes) {}

  private List<Lent> writeOwn(ByteBuffer buffer) {
    var lent = new ArrayList<Lent>();
    buffer.putInt(size);
    body.accept(
        new ByteBufferAccessor(buffer) {
          @Override
          public void writeRecords(BaseRecords records) {
            if (!(records instanceof FetchedRecords fetched)) {
              super.writeRecords(records);
              return;
            }
            for (ByteString piece : fetched.pieces()) {
              if (isLent(piece)) {
                lent.add(new Lent(buffer.position(), piece));
              } else {
                piece.copyTo(buffer);
              }
            }
          }
        });
    checkState(!buffer.hasRemaining(), "An answer is shorter than its size.");
    return lent;
  }
}
