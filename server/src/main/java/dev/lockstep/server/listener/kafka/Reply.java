package dev.lockstep.server.listener.kafka;

import dev.lockstep.server.listener.kafka.api.FetchedRecords;
import dev.lockstep.server.listener.kafka.api.ProtocolViolation;
import java.nio.ByteBuffer;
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
 * @param closes whether the connection ends with it
 */
record Reply(int size, int recordBytes, Consumer<Writable> body, boolean closes) {
  private static final int MAX_BYTES = 64 << 20;

  static final Reply NONE = new Reply(-1, 0, output -> {}, /* closes= */ false);

  static Reply of(RequestHeader request, ApiMessage response, short version, boolean closes) {
    ResponseHeader header = request.toResponseHeader();
    var cache = new ObjectSerializationCache();
    int bodyBytes = response.size(cache, version);
    if (bodyBytes < 0 || bodyBytes > MAX_BYTES) {
      throw new ProtocolViolation(
          "The answer to %s would be more than %s bytes. Ask for less at once."
              .formatted(request.apiKey().name, MAX_BYTES));
    }
    return new Reply(
        header.data().size(cache, header.headerVersion()) + bodyBytes,
        response instanceof FetchResponseData fetched ? recordBytesOf(fetched) : 0,
        output -> {
          header.data().write(output, cache, header.headerVersion());
          response.write(output, cache, version);
        },
        closes);
  }

  private static int recordBytesOf(FetchResponseData response) {
    return response.responses().stream()
        .flatMap(topic -> topic.partitions().stream())
        .mapToInt(partition -> partition.records() == null ? 0 : partition.records().sizeInBytes())
        .sum();
  }

  /**
   * Fills the buffer, which has room for the size and the body. Stored batches are copied only
   * here.
   */
  void writeTo(ByteBuffer buffer) {
    buffer.putInt(size);
    body.accept(
        new ByteBufferAccessor(buffer) {
          @Override
          public void writeRecords(BaseRecords records) {
            if (records instanceof FetchedRecords fetched) {
              fetched.copyTo(buffer);
            } else {
              super.writeRecords(records);
            }
          }
        });
  }
}
