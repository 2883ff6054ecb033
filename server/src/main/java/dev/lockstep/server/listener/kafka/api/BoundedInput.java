package dev.lockstep.server.listener.kafka.api;

import dev.lockstep.wire.Limits;
import java.nio.ByteBuffer;
import org.apache.kafka.common.protocol.ByteBufferAccessor;

/**
 * Counts the fields and the elements of arrays that are read from a request. Three bytes on the
 * wire can be a hundred on the heap, and each element a call of the broker.
 */
public final class BoundedInput extends ByteBufferAccessor {
  /** Kafka's collections take time by the square of the elements that have one name. */
  private static final int MAX_ARRAY_ELEMENTS = Limits.MAX_PARTITIONS_PER_FETCH;

  private static final int MAX_ELEMENTS = 4 * MAX_ARRAY_ELEMENTS;
  private static final int FIELD_BYTES = 48;

  /** Its part of the answer, and the futures that lead there. */
  private static final int ELEMENT_BYTES = 256;

  private int fields;
  private int elements;
  private long copiedBytes;

  /** What the latest field would mean as the length of an array. */
  private int length;

  public BoundedInput(ByteBuffer request) {
    super(request);
  }

  /** About what the request takes beside its bytes until it is answered. */
  public long heapBytes() {
    return (long) fields * FIELD_BYTES + (long) elements * ELEMENT_BYTES + copiedBytes;
  }

  private void count() {
    length = 0;
    if (++fields > Limits.MAX_FIELDS_PER_REQUEST) {
      throw new ProtocolViolation(
          "A request has more than " + Limits.MAX_FIELDS_PER_REQUEST + " fields.");
    }
  }

  /** Kafka's classes call this between reading an array's length and allocating it. */
  @Override
  public int remaining() {
    if (length > MAX_ARRAY_ELEMENTS || elements + length > MAX_ELEMENTS) {
      throw new ProtocolViolation(
          "A request lists too much. The limit is %s elements in one array, and %s in all."
              .formatted(MAX_ARRAY_ELEMENTS, MAX_ELEMENTS));
    }
    elements += Math.max(0, length);
    length = 0;
    return super.remaining();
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
    length = super.readInt();
    return length;
  }

  @Override
  public long readLong() {
    count();
    return super.readLong();
  }

  @Override
  public int readUnsignedVarint() {
    count();
    int value = super.readUnsignedVarint();
    length = value - 1;
    return value;
  }

  @Override
  public byte[] readArray(int size) {
    byte[] bytes = super.readArray(size);
    copiedBytes += size;
    length = 0;
    return bytes;
  }
}
