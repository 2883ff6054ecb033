package dev.lockstep.server.transport;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.internal.peer.Frame;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/** A frame on the wire: its length, its bytes, and a CRC-32C, since TCP's own sum is weak. */
final class FrameCodec {
  /** The largest entry or row, after a frame was almost filled with others. */
  static final int MAX_FRAME_BYTES = 8 << 20;

  private FrameCodec() {}

  static void write(Frame frame, DataOutputStream out) throws IOException {
    int length = frame.getSerializedSize();
    out.writeInt(length);
    var checked = new CheckedOutputStream(out, new CRC32C());
    // Anything larger than this buffer goes to the stream from where it lies.
    var coded = CodedOutputStream.newInstance(checked, Math.min(length, 1024));
    frame.writeTo(coded);
    coded.flush();
    out.writeInt((int) checked.getChecksum().getValue());
  }

  /** The frame's entries are views of the one array that it was read into. */
  static Frame read(DataInputStream in, int maxBytes) throws IOException {
    int length = in.readInt();
    if (length < 0 || length > maxBytes) {
      throw new ProtocolException("the other side does not speak Lockstep's peer protocol");
    }
    var bytes = new byte[length];
    in.readFully(bytes);
    var checksum = new CRC32C();
    checksum.update(bytes);
    if (in.readInt() != (int) checksum.getValue()) {
      throw new ProtocolException("a frame does not match its checksum");
    }
    CodedInputStream coded = UnsafeByteOperations.unsafeWrap(bytes).newCodedInput();
    coded.enableAliasing(true);
    return Frame.parseFrom(coded);
  }
}
