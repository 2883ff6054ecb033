package dev.lockstep.server.transport;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.server.runtime.concurrent.WakeUps;
import dev.lockstep.wire.UserText;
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
import java.util.function.Predicate;
import javax.net.ssl.SSLPeerUnverifiedException;

/** A socket that carries frames. One thread may read while another writes. */
final class FramedSocket implements AutoCloseable {
  private static final int BUFFER_BYTES = 64 << 10;
  private static final int MAX_HELLO_BYTES = 64 << 10;
  private static final int TLS_ALERT = 0x15;

  private final Socket socket;
  private final Predicate<String> isCertifiedAs;
  private final DataInputStream in;
  private final DataOutputStream out;
  private volatile long lastHeardNanos = System.nanoTime();

  /**
   * @param socket the one to close, since closing a layer of TLS waits for a writer that is stuck
   * @param layer the one to read and write
   * @param isCertifiedAs accepts the node names that the other side may claim
   */
  FramedSocket(Socket socket, Socket layer, Predicate<String> isCertifiedAs) throws IOException {
    this.socket = socket;
    this.isCertifiedAs = isCertifiedAs;
    var heard =
        new FilterInputStream(layer.getInputStream()) {
          /** Any bytes count, so that a large frame on a slow network is not taken for silence. */
          @Override
          public int read(byte[] bytes, int offset, int length) throws IOException {
            // The frames that the last read brought have all been handled.
            WakeUps.release();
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
    out = new DataOutputStream(new BufferedOutputStream(layer.getOutputStream(), BUFFER_BYTES));
  }

  void sendHello(Hello hello) throws IOException {
    send(List.of(Frame.newBuilder().setHello(hello).build()));
  }

  Hello receiveHello(Duration timeout) throws IOException {
    socket.setSoTimeout((int) timeout.toMillis());
    if (beginsWithTls()) {
      throw new RefusedException(
          "it uses TLS, and this node does not. Give all nodes TLS files, or none");
    }
    Frame frame = FrameCodec.read(in, MAX_HELLO_BYTES);
    socket.setSoTimeout(0);
    if (!frame.hasHello()) {
      throw new ProtocolException("the other side did not begin with a hello");
    }
    String name = frame.getHello().getSender().getName();
    if (!isCertifiedAs.test(name)) {
      throw new SSLPeerUnverifiedException(
          "its certificate is not for node " + UserText.quote(name));
    }
    return frame.getHello();
  }

  /** No hello is so long that its length would begin like a TLS alert. */
  private boolean beginsWithTls() throws IOException {
    in.mark(1);
    int first = in.read();
    in.reset();
    return first == TLS_ALERT;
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

  boolean hasUnreadBytes() {
    try {
      return socket.getInputStream().available() > 0;
    } catch (IOException closed) {
      return false;
    }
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
