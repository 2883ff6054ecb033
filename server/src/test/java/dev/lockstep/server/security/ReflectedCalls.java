package dev.lockstep.server.security;

import static dev.lockstep.server.LocalCluster.PATIENCE;

import com.google.protobuf.ByteString;
import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.DescriptorProtos.MethodDescriptorProto;
import com.google.protobuf.Empty;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.MethodDescriptor;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.reflection.v1.ServerReflectionGrpc;
import io.grpc.reflection.v1.ServerReflectionRequest;
import io.grpc.reflection.v1.ServerReflectionResponse;
import io.grpc.reflection.v1.ServiceResponse;
import io.grpc.stub.ClientCalls;
import java.util.Map;
import java.util.TreeMap;

/** The calls that a node says it serves, and a way to make any of them. */
final class ReflectedCalls {
  private ReflectedCalls() {}

  /** By full name, as the node's reflection service describes them. */
  static Map<String, MethodDescriptorProto> of(Channel channel)
      throws InvalidProtocolBufferException {
    var methods = new TreeMap<String, MethodDescriptorProto>();
    for (ServiceResponse service :
        reflect(channel, ServerReflectionRequest.newBuilder().setListServices(""))
            .getListServicesResponse()
            .getServiceList()) {
      FileDescriptorProto file =
          FileDescriptorProto.parseFrom(
              reflect(
                      channel,
                      ServerReflectionRequest.newBuilder()
                          .setFileContainingSymbol(service.getName()))
                  .getFileDescriptorResponse()
                  .getFileDescriptorProto(0));
      file.getServiceList().stream()
          .filter(
              declared -> service.getName().equals(file.getPackage() + "." + declared.getName()))
          .flatMap(declared -> declared.getMethodList().stream())
          .forEach(method -> methods.put(service.getName() + "/" + method.getName(), method));
    }
    return methods;
  }

  /** Sends one request, and returns the bytes of the first answer. */
  static ByteString call(Channel channel, String method, MessageLite request) {
    // Empty keeps whatever it is given, as unknown fields.
    MethodDescriptor<Empty, Empty> anyCall =
        MethodDescriptor.newBuilder(
                ProtoUtils.marshaller(Empty.getDefaultInstance()),
                ProtoUtils.marshaller(Empty.getDefaultInstance()))
            .setFullMethodName(method)
            .setType(MethodDescriptor.MethodType.SERVER_STREAMING)
            .build();
    ClientCall<Empty, Empty> call =
        channel.newCall(anyCall, CallOptions.DEFAULT.withDeadlineAfter(PATIENCE));
    try {
      return ClientCalls.blockingServerStreamingCall(call, Empty.parseFrom(request.toByteString()))
          .next()
          .toByteString();
    } catch (InvalidProtocolBufferException e) {
      throw new AssertionError(e);
    } finally {
      call.cancel(null, null);
    }
  }

  private static ServerReflectionResponse reflect(
      Channel channel, ServerReflectionRequest.Builder request)
      throws InvalidProtocolBufferException {
    return ServerReflectionResponse.parseFrom(
        call(
            channel,
            ServerReflectionGrpc.getServerReflectionInfoMethod().getFullMethodName(),
            request.build()));
  }
}
