package dev.lockstep.lab.explore.cluster;

import dev.lockstep.internal.peer.Frame;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.nio.ByteBuffer;

/** The initiating end of a peer connection, which asks about each frame in both directions. */
final class FrameSocket extends Socket {
  /** Says whether a frame arrives. */
  interface Filter {
    boolean passes(Frame frame, boolean fromInitiator);
  }

  /** The length before a frame, and the checksum after it. */
  private static final int OVERHEAD_BYTES = 2 * Integer.BYTES;

  private final Filter filter;

  FrameSocket(Filter filter) {
    this.filter = filter;
  }

  @Override
  public InputStream getInputStream() throws IOException {
    var real = new DataInputStream(new BufferedInputStream(super.getInputStream()));
    return new InputStream() {
      private ByteArrayInputStream frame = new ByteArrayInputStream(new byte[0]);

      @Override
      public int read() throws IOException {
        return current().read();
      }

      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        return current().read(bytes, offset, length);
      }

      private InputStream current() throws IOException {
        while (frame.available() == 0) {
          int length = real.readInt();
          byte[] bytes = ByteBuffer.allocate(length + OVERHEAD_BYTES).putInt(length).array();
          real.readFully(bytes, Integer.BYTES, length + Integer.BYTES);
          if (filter.passes(parse(bytes, 0, length), /* fromInitiator= */ false)) {
            frame = new ByteArrayInputStream(bytes);
          }
        }
        return frame;
      }
    };
  }

  @Override
  public OutputStream getOutputStream() throws IOException {
    OutputStream real = super.getOutputStream();
    return new ByteArrayOutputStream() {
      /** A node flushes only after whole frames. */
      @Override
      public void flush() throws IOException {
        for (int at = 0; at < count; ) {
          int length = ByteBuffer.wrap(buf).getInt(at);
          if (filter.passes(parse(buf, at, length), /* fromInitiator= */ true)) {
            real.write(buf, at, length + OVERHEAD_BYTES);
          }
          at += length + OVERHEAD_BYTES;
        }
        reset();
      }
    };
  }

  private static Frame parse(byte[] bytes, int start, int length) throws IOException {
    return Frame.parser().parseFrom(bytes, start + Integer.BYTES, length);
  }
}
