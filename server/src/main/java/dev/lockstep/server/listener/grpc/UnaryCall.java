package dev.lockstep.server.listener.grpc;

import dev.lockstep.server.broker.Charged;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.security.Session;
import io.grpc.Context;
import io.grpc.MethodDescriptor;
import java.util.function.Function;

/** A unary call as it arrived. */
record UnaryCall<Q, A>(
    MethodDescriptor<Q, A> method,
    Q request,
    Session session,
    Context context,
    Forwarder forwarder) {
  /** Passes the request on as it is. */
  Relay<A> relay() {
    return relay(target -> request, answer -> answer);
  }

  /** A call is forwarded at most once. */
  <R> Relay<R> relay(Function<Relay.Target, Q> encode, Function<A, R> decode) {
    return session.forwarded()
        ? Relay.none()
        : target -> forwarder.forward(this, encode.apply(target), target).thenApply(decode);
  }

  /** An answer stays in memory until the caller has read it, which is when the context ends. */
  <T> T releasedOnceSent(Charged<T> answer) {
    context.addListener(ended -> answer.release().run(), Runnable::run);
    return answer.value();
  }
}
