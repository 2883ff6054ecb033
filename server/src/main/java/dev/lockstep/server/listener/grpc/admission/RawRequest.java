package dev.lockstep.server.listener.grpc.admission;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import com.google.common.io.ByteStreams;
import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.WireFormat;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import io.grpc.KnownLength;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.io.InputStream;

/**
 * A request that has been measured and not yet parsed.
 *
 * @param heapBytes about what it will take on the heap
 */
record RawRequest(ByteString bytes, Message prototype, long heapBytes) {
  /** Above the API's limit, so that a request somewhat too large gets an error that explains. */
  static final int MAX_BYTES = 2 * Limits.MAX_GRPC_MESSAGE_BYTES;

  private static final int FIELD_BYTES = 64;

  /** An unknown field is kept in a tree, with a list for each wire type. */
  private static final int FIELDS_PER_UNKNOWN = 8;

  /** A node that forwards a write adds its topic's id and its partition. */
  private static final int FIELDS_OF_FORWARDER = 2;

  static RawRequest read(InputStream stream, Message prototype, int maxBytes, boolean forwarded) {
    try {
      ByteString bytes = UnsafeByteOperations.unsafeWrap(readAll(stream, maxBytes + 1));
      if (bytes.size() > maxBytes) {
        throw inflatesPast(maxBytes);
      }
      long fields = countFields(bytes.newCodedInput(), prototype.getDescriptorForType());
      if (fields > Limits.MAX_FIELDS_PER_REQUEST + (forwarded ? FIELDS_OF_FORWARDER : 0)) {
        throw new ApiException(
            REASON_TOO_LARGE,
            "The request has more than %s fields. Send smaller ones, or encoded batches."
                .formatted(Limits.MAX_FIELDS_PER_REQUEST));
      }
      return new RawRequest(bytes, prototype, bytes.size() + fields * FIELD_BYTES);
    } catch (StatusRuntimeException inflatedTooFar) {
      throw inflatesPast(maxBytes);
    } catch (IOException e) {
      throw malformed(prototype);
    }
  }

  /** Its {@code bytes} fields stay in the array that it was read into: one copy less. */
  Message parse() {
    CodedInputStream input = bytes.newCodedInput();
    input.enableAliasing(true);
    try {
      return prototype.getParserForType().parseFrom(input);
    } catch (IOException e) {
      throw malformed(prototype);
    }
  }

  private static byte[] readAll(InputStream stream, int limit) throws IOException {
    if (!(stream instanceof KnownLength)) {
      return stream.readNBytes(limit);
    }
    var bytes = new byte[stream.available()];
    ByteStreams.readFully(stream, bytes);
    return bytes;
  }

  /** No message of the API contains itself, which bounds the depth. */
  private static long countFields(CodedInputStream input, Descriptor type) throws IOException {
    long fields = 0;
    for (int tag = input.readTag();
        tag != 0 && fields <= Limits.MAX_FIELDS_PER_REQUEST + FIELDS_OF_FORWARDER;
        tag = input.readTag()) {
      int wireType = WireFormat.getTagWireType(tag);
      FieldDescriptor field = type.findFieldByNumber(WireFormat.getTagFieldNumber(tag));
      boolean known = field != null && field.getLiteType().getWireType() == wireType;
      fields += known ? 1 : FIELDS_PER_UNKNOWN;
      if (wireType == WireFormat.WIRETYPE_START_GROUP) {
        throw new InvalidProtocolBufferException("A group could hide any number of fields");
      } else if (field != null && known && field.getType() == FieldDescriptor.Type.MESSAGE) {
        int outer = input.pushLimit(input.readRawVarint32());
        fields += countFields(input, field.getMessageType());
        input.skipRawBytes(input.getBytesUntilLimit());
        input.popLimit(outer);
      } else {
        input.skipField(tag);
      }
    }
    return fields;
  }

  private static ApiException inflatesPast(int maxBytes) {
    return new ApiException(
        REASON_TOO_LARGE, "The request unpacks to more than " + maxBytes + " bytes.");
  }

  private static ApiException malformed(Message prototype) {
    return new ApiException(
        REASON_INVALID_REQUEST,
        "The request is not a valid " + prototype.getDescriptorForType().getFullName() + ".");
  }
}
