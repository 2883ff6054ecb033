package dev.lockstep.server.listener.grpc.admission;

import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import java.util.function.LongConsumer;

/** Tells a call of its request's bytes as they come, long before gRPC hands over a message. */
final class InboundByteTracer extends ServerStreamTracer {
  static final Context.Key<InboundByteTracer> OF_CALL = Context.key("inbound-bytes");

  static final ServerStreamTracer.Factory FACTORY =
      new ServerStreamTracer.Factory() {
        @Override
        public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
          return new InboundByteTracer();
        }
      };

  private volatile LongConsumer listener = bytes -> {};

  /** Nothing arrives before the call has asked for a message. The listener must be brief. */
  void listen(LongConsumer ofBytes) {
    listener = ofBytes;
  }

  @Override
  public Context filterContext(Context context) {
    return context.withValue(OF_CALL, this);
  }

  @Override
  public void inboundWireSize(long bytes) {
    listener.accept(bytes);
  }
}
