package dev.lockstep.server.listener.grpc;

import com.google.protobuf.Message;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.security.Session;
import io.grpc.Context;
import io.grpc.MethodDescriptor;
import io.grpc.ServiceDescriptor;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Passes on, over gRPC, the calls that came by another protocol. A request's type names its method.
 */
final class RequestRelays implements Relay.Factory {
  private final Map<Class<?>, MethodDescriptor<?, ?>> methods = new HashMap<>();
  private final Forwarder forwarder;

  RequestRelays(Forwarder forwarder) {
    this.forwarder = forwarder;
    for (ServiceDescriptor service : GrpcServices.DESCRIPTORS) {
      for (MethodDescriptor<?, ?> method : service.getMethods()) {
        methods.put(
            ((MethodDescriptor.PrototypeMarshaller<?>) method.getRequestMarshaller())
                .getMessageClass(),
            method);
      }
    }
  }

  @Override
  @SuppressWarnings("unchecked") // The broker's method for the request has the same answer.
  public <R> Relay<R> of(Session session, Message request) {
    var method =
        (MethodDescriptor<Message, R>) Objects.requireNonNull(methods.get(request.getClass()));
    return new UnaryCall<>(method, request, session, Context.ROOT, forwarder).relay();
  }
}
