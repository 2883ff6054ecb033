package dev.lockstep.server.listener.grpc.admission;

import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerStreamTracer;
import java.io.InputStream;
import java.util.Objects;
import java.util.concurrent.TimeoutException;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What gRPC offers only to a tracer: a call's bytes as they come, a reset, and a place for state
 * from before the call starts.
 */
final class CallTracer extends ServerStreamTracer {
  private static final Context.Key<CallTracer> KEY = Context.key("tracer");

  static final ServerStreamTracer.Factory FACTORY =
      new ServerStreamTracer.Factory() {
        @Override
        public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
          return new CallTracer();
        }
      };

  private volatile LongConsumer listener = bytes -> {};
  private volatile @Nullable Supplier<ServerCall.Listener<InputStream>> start;
  private volatile Context.@Nullable CancellableContext parent;

  /** Call on the thread that gRPC called. */
  static CallTracer current() {
    return Objects.requireNonNull(KEY.get());
  }

  void onStart(Supplier<ServerCall.Listener<InputStream>> start) {
    this.start = start;
  }

  ServerCall.Listener<InputStream> start() {
    return Objects.requireNonNull(start).get();
  }

  /** It hears of no bytes until the call has asked for a message, and must be brief. */
  void listen(LongConsumer ofBytes) {
    listener = ofBytes;
  }

  /**
   * Ends the call at once and drops what it has not sent, where closing it would only queue an
   * error behind that. gRPC resets a stream when the call's context times out.
   */
  void reset() {
    Objects.requireNonNull(parent).cancel(new TimeoutException("The caller has stopped reading."));
  }

  /** Gives the call's context a parent that can be cancelled. An interceptor comes too late. */
  @Override
  public Context filterContext(Context context) {
    Context.CancellableContext cancellable = context.withCancellation();
    parent = cancellable;
    return cancellable.withValue(KEY, this);
  }

  @Override
  public void inboundWireSize(long bytes) {
    listener.accept(bytes);
  }
}
