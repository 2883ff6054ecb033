package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;

import com.google.common.net.HostAndPort;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.Set;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.requests.ResponseHeader;

/** One connection that sends exactly the requests and versions that a test gives it. */
public final class RawClient implements AutoCloseable {
  private final Socket socket;
  private final Queue<RequestHeader> unanswered = new ArrayDeque<>();
  private int correlationId;

  /** Connects to {@code HOST:PORT}. */
  public RawClient(String address) throws IOException {
    this(connect(HostAndPort.fromString(address)));
  }

  private static Socket connect(HostAndPort address) throws IOException {
    return new Socket(address.getHost(), address.getPort());
  }

  /** Over a socket that is connected, and that it will close. */
  public RawClient(Socket connected) throws IOException {
    socket = connected;
    socket.setTcpNoDelay(true);
    socket.setSoTimeout((int) PATIENCE.toMillis());
  }

  /** Sends a request and waits for its response. */
  public <T extends ApiMessage> T call(ApiMessage request, int version, Class<T> response)
      throws IOException {
    send(request, version);
    return receive(response);
  }

  /** Sends a request without waiting, so that others can follow it. */
  public void send(ApiMessage request, int version) throws IOException {
    var header =
        new RequestHeader(
            ApiKeys.forId(request.apiKey()), (short) version, "raw-client", ++correlationId);
    ByteBuffer body =
        RequestUtils.serialize(header.data(), header.headerVersion(), request, (short) version);
    unanswered.add(header);
    write(ByteBuffer.allocate(4 + body.remaining()).putInt(body.remaining()).put(body).array());
  }

  /** The response to the oldest request that has had none. */
  public <T extends ApiMessage> T receive(Class<T> type) throws IOException {
    RequestHeader request = unanswered.remove();
    ByteBuffer frame = readFrame();
    ResponseHeader header =
        ResponseHeader.parse(frame, request.apiKey().responseHeaderVersion(request.apiVersion()));
    if (header.correlationId() != request.correlationId()) {
      throw new IOException("Got " + header + " in answer to " + request);
    }
    ApiMessage response = request.apiKey().messageType.newResponse();
    response.read(new ByteBufferAccessor(frame), request.apiVersion());
    return type.cast(response);
  }

  static Set<Errors> errorsIn(ApiMessage response, short version) {
    return AbstractResponse.parseResponse(
            ApiKeys.forId(response.apiKey()),
            MessageUtil.toByteBufferAccessor(response, version),
            version)
        .errorCounts()
        .keySet();
  }

  /** Sends bytes as they are, with no length before them. */
  public void write(byte[] bytes) throws IOException {
    socket.getOutputStream().write(bytes);
  }

  /** The next frame without its length. Throws if the node has closed the connection. */
  public ByteBuffer readFrame() throws IOException {
    var input = new DataInputStream(socket.getInputStream());
    var frame = new byte[input.readInt()];
    input.readFully(frame);
    return ByteBuffer.wrap(frame);
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
