package dev.lockstep.lab.kafka;

import com.google.common.net.HostAndPort;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import dev.lockstep.lab.support.Io;
import java.io.DataInputStream;
import java.net.Socket;
import java.nio.ByteBuffer;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;

/** A connection on which one request is sent at a time. */
final class Connection implements AutoCloseable {
  private final Socket socket;
  private RequestHeader sent;

  Connection(HostAndPort address) {
    socket =
        Io.call("connect to " + address, () -> new Socket(address.getHost(), address.getPort()));
    Io.run(
        "set up a connection",
        () -> {
          socket.setTcpNoDelay(true);
          socket.setSoTimeout((int) Nodes.PATIENCE.toMillis());
        });
  }

  /** Whether that version has every field that the request has set, or may do without it. */
  static boolean fits(ApiMessage request, short version) {
    try {
      encode(request, headerOf(request, version));
      return true;
    } catch (UnsupportedVersionException | NullPointerException notInThisVersion) {
      return false;
    }
  }

  private static RequestHeader headerOf(ApiMessage request, short version) {
    return new RequestHeader(ApiKeys.forId(request.apiKey()), version, "client", 1);
  }

  private static byte[] encode(ApiMessage request, RequestHeader header) {
    return Utils.toArray(
        RequestUtils.serialize(
            header.data(), header.headerVersion(), request, header.apiVersion()));
  }

  void send(ApiMessage request, short version) {
    sent = headerOf(request, version);
    byte[] bytes = encode(request, sent);
    Io.run(
        "send " + sent,
        () -> socket.getOutputStream().write(Bytes.concat(Ints.toByteArray(bytes.length), bytes)));
  }

  AbstractResponse receive() {
    return Io.call(
        "receive the answer to " + sent,
        () -> {
          var in = new DataInputStream(socket.getInputStream());
          return AbstractResponse.parseResponse(ByteBuffer.wrap(in.readNBytes(in.readInt())), sent);
        });
  }

  @Override
  public void close() {
    Io.run("close a connection", socket::close);
  }
}
