package dev.lockstep.server.listener.kafka;

import dev.lockstep.server.listener.kafka.api.FetchedRecords;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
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
 * @param closes whether the connection ends with it
 */
record Reply(int size, Consumer<Writable> body, boolean closes) {
  static final Reply NONE = new Reply(-1, output -> {}, /* closes= */ false);

  static Reply of(RequestHeader request, ApiMessage response, short version, boolean closes) {
    ResponseHeader header = request.toResponseHeader();
    var cache = new ObjectSerializationCache();
    return new Reply(
        header.data().size(cache, header.headerVersion()) + response.size(cache, version),
        output -> {
          header.data().write(output, cache, header.headerVersion());
          response.write(output, cache, version);
        },
        closes);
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
            ((FetchedRecords) records).copyTo(buffer);
          }
        });
  }
}
