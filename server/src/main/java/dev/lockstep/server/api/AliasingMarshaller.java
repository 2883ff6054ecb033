package dev.lockstep.server.api;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import com.google.protobuf.UnsafeByteOperations;
import io.grpc.KnownLength;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;

/**
 * Parses a message whose {@code bytes} fields stay in the array it was read into: one copy less.
 */
record AliasingMarshaller<T extends MessageLite>(
    MethodDescriptor.Marshaller<T> standard, Parser<T> parser)
    implements MethodDescriptor.Marshaller<T> {

  @Override
  public InputStream stream(T message) {
    return standard.stream(message);
  }

  @Override
  public T parse(InputStream stream) {
    if (!(stream instanceof KnownLength)) {
      return standard.parse(stream);
    }
    try {
      var bytes = new byte[stream.available()];
      stream.readNBytes(bytes, 0, bytes.length);
      CodedInputStream input = UnsafeByteOperations.unsafeWrap(bytes).newCodedInput();
      input.enableAliasing(true);
      return parser.parseFrom(input);
    } catch (IOException e) {
      throw Status.INVALID_ARGUMENT
          .withDescription("The message is not valid protobuf.")
          .asRuntimeException();
    }
  }
}
