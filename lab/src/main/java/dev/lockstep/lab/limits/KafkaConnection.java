package dev.lockstep.lab.limits;

import com.google.common.net.HostAndPort;
import com.google.common.primitives.Ints;
import dev.lockstep.lab.support.Io;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;

/** A connection in Kafka's protocol, with no retries. */
final class KafkaConnection implements AutoCloseable {
  private final Socket socket;

  KafkaConnection(Socket connected) {
    socket = connected;
  }

  /** Without TLS a caller is an address, so it comes from 127.0.0.N. */
  KafkaConnection(HostAndPort address, int caller) throws IOException {
    this(new Socket());
    int timeoutMs = (int) GrpcCalls.TIMEOUT.toMillis();
    try {
      socket.bind(new InetSocketAddress("127.0.0." + caller, 0));
      socket.connect(new InetSocketAddress(address.getHost(), address.getPort()), timeoutMs);
      socket.setSoTimeout(timeoutMs);
      socket.setTcpNoDelay(true);
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  /** Without the four bytes of its length. */
  static byte[] serialize(ApiMessage request, int version) {
    RequestHeader header = headerOf(request, version);
    return Utils.toArray(
        RequestUtils.serialize(
            header.data(), header.headerVersion(), request, header.apiVersion()));
  }

  private static RequestHeader headerOf(ApiMessage request, int version) {
    return new RequestHeader(ApiKeys.forId(request.apiKey()), (short) version, "lab", 1);
  }

  AbstractResponse exchange(ApiMessage request, int version) throws IOException {
    send(request, version);
    return receive(request, version);
  }

  void send(ApiMessage request, int version) throws IOException {
    byte[] body = serialize(request, version);
    sendLength(body.length);
    socket.getOutputStream().write(body);
  }

  /** With which a request begins. */
  void sendLength(int bytes) throws IOException {
    socket.getOutputStream().write(Ints.toByteArray(bytes));
  }

  /** The next answer, which must be to such a request. */
  AbstractResponse receive(ApiMessage request, int version) throws IOException {
    var input = new DataInputStream(socket.getInputStream());
    var answer = new byte[input.readInt()];
    input.readFully(answer);
    return AbstractResponse.parseResponse(ByteBuffer.wrap(answer), headerOf(request, version));
  }

  /** Empty if the node has closed the connection. */
  Optional<AbstractResponse> exchangeUnlessClosed(ApiMessage request, int version) {
    return Io.call(
        "send a request",
        () -> {
          try {
            return Optional.of(exchange(request, version));
          } catch (EOFException | SocketException e) {
            return Optional.empty();
          }
        });
  }

  /** It sends nothing, and no answer may be due. */
  boolean isClosedByNode() {
    return Io.call(
        "read a connection",
        () -> {
          int timeoutMs = socket.getSoTimeout();
          socket.setSoTimeout(1);
          try {
            return socket.getInputStream().read() < 0;
          } catch (SocketTimeoutException e) {
            return false;
          } finally {
            socket.setSoTimeout(timeoutMs);
          }
        });
  }

  @Override
  public void close() {
    Io.run("close a connection", socket::close);
  }
}
