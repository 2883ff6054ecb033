package dev.lockstep.server.peer;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Hello;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.Socket;
import java.time.Duration;
import java.util.List;

/** A socket that carries frames. One thread may read while another writes. */
final class Wire implements AutoCloseable {
  private static final int BUFFER_BYTES = 64 << 10;
  private static final int MAX_HELLO_BYTES = 64 << 10;

  private final Socket socket;
  private final DataInputStream in;
  private final DataOutputStream out;
  private volatile long lastHeardNanos = System.nanoTime();

  Wire(Socket socket) throws IOException {
    this.socket = socket;
    socket.setTcpNoDelay(true);
    var heard =
        new FilterInputStream(socket.getInputStream()) {
          /** Any bytes count, so that a large frame on a slow network is not taken for silence. */
          @Override
          public int read(byte[] bytes, int offset, int length) throws IOException {
            int count = super.read(bytes, offset, length);
            markHeard();
            return count;
          }

          /** Spares the buffer above a system call after each read. */
          @Override
          public int available() {
            return 0;
          }
        };
    in = new DataInputStream(new BufferedInputStream(heard, BUFFER_BYTES));
    out = new DataOutputStream(new BufferedOutputStream(socket.getOutputStream(), BUFFER_BYTES));
  }

  void sendHello(Hello hello) throws IOException {
    send(List.of(Frame.newBuilder().setHello(hello).build()));
  }

  Hello receiveHello(Duration timeout) throws IOException {
    socket.setSoTimeout((int) timeout.toMillis());
    Frame frame = FrameCodec.read(in, MAX_HELLO_BYTES);
    socket.setSoTimeout(0);
    if (!frame.hasHello()) {
      throw new ProtocolException("the other side did not begin with a hello");
    }
    return frame.getHello();
  }

  void send(List<Frame> frames) throws IOException {
    for (Frame frame : frames) {
      FrameCodec.write(frame, out);
    }
    out.flush();
  }

  Frame receive() throws IOException {
    return FrameCodec.read(in, FrameCodec.MAX_FRAME_BYTES);
  }

  void markHeard() {
    lastHeardNanos = System.nanoTime();
  }

  Duration silence() {
    return Duration.ofNanos(System.nanoTime() - lastHeardNanos);
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException e) {
      // Nothing more can be done for a socket that will not close.
    }
  }
}
