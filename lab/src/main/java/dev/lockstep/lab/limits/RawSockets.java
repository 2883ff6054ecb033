package dev.lockstep.lab.limits;

import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Connections to one port, none of which blocks. */
final class RawSockets implements AutoCloseable {
  private final List<SocketChannel> sockets = new ArrayList<>();
  private final ByteBuffer dropped = ByteBuffer.allocateDirect(64 << 10);

  /** From 127.0.0.N, one after another. */
  RawSockets(InetSocketAddress address, int caller, int count) {
    try {
      while (sockets.size() < count) {
        SocketChannel socket = SocketChannel.open();
        sockets.add(socket);
        socket.bind(new InetSocketAddress("127.0.0." + caller, 0)).connect(address);
        socket.configureBlocking(false);
      }
    } catch (IOException e) {
      close();
      throw new LabException("Cannot connect to " + address, e);
    }
  }

  /** The bytes must fit the socket's buffer. */
  void send(int index, ByteBuffer bytes) {
    Io.run("write on a connection", () -> sockets.get(index).write(bytes));
    Checks.expect(!bytes.hasRemaining(), "room in a socket's buffer");
  }

  /** Drops what has come. Returns how many bytes that was, or -1 if the node has closed it. */
  int skip(int index) {
    try {
      return sockets.get(index).read(dropped.clear());
    } catch (IOException reset) {
      return -1;
    }
  }

  long countOpen() {
    return IntStream.range(0, sockets.size()).filter(this::isOpen).count();
  }

  /** The end comes after what the node has sent, such as gRPC's settings. */
  private boolean isOpen(int index) {
    int read = skip(index);
    while (read > 0) {
      read = skip(index);
    }
    return read == 0;
  }

  @Override
  public void close() {
    sockets.forEach(socket -> Io.run("close a connection", socket::close));
  }
}
