package dev.lockstep.server.listener.kafka.api;

import dev.lockstep.wire.Limits;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.ByteBufferAccessor;

/**
 * Counts the fields that are read from a request, since three bytes on the wire can be a hundred on
 * the heap.
 */
public final class BoundedInput extends ByteBufferAccessor {
  private static final int FIELD_BYTES = 48;

  private int fields;

  public BoundedInput(ByteBuffer request) {
    super(request);
  }

  /** About what the parsed request takes beside its bytes. */
  public long heapBytes() {
    return (long) fields * FIELD_BYTES;
  }

  private void count() {
    if (++fields > Limits.MAX_FIELDS_PER_REQUEST) {
      throw new ProtocolViolation(
          "A request has more than " + Limits.MAX_FIELDS_PER_REQUEST + " fields.");
    }
  }

  /** Kafka's classes check an array's stated length against this, and then allocate it. */
  @Override
  public int remaining() {
    return Math.min(super.remaining(), Limits.MAX_FIELDS_PER_REQUEST);
  }

  @Override
  public byte readByte() {
    count();
    return super.readByte();
  }

  @Override
  public short readShort() {
    count();
    return super.readShort();
  }

  @Override
  public int readInt() {
    count();
    return super.readInt();
  }

  @Override
  public long readLong() {
    count();
    return super.readLong();
  }

  @Override
  public int readUnsignedVarint() {
    count();
    return super.readUnsignedVarint();
  }

  @Override
  public byte[] readArray(int length) {
    ByteBuffer slice = readByteBuffer(length);
    var bytes = new byte[length];
    slice.get(bytes);
    return bytes;
  }

  @Override
  public ByteBuffer readByteBuffer(int length) {
    ByteBuffer slice = buffer().slice().limit(length);
    buffer().position(buffer().position() + length);
    return slice;
  }
}
