package dev.lockstep.server.listener.grpc.admission;

import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerStreamTracer;
import java.util.concurrent.TimeoutException;

/**
 * Ends a call at once and drops what it has not sent, where closing it would only queue an error
 * behind that. gRPC resets a stream when the call's context times out.
 */
record CallReset(Context.CancellableContext parent) {
  private static final Context.Key<CallReset> KEY = Context.key("reset");

  /** Gives each call's context a parent that can be cancelled. An interceptor comes too late. */
  static final ServerStreamTracer.Factory FACTORY =
      new ServerStreamTracer.Factory() {
        @Override
        public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
          return new ServerStreamTracer() {
            @Override
            public Context filterContext(Context context) {
              Context.CancellableContext parent = context.withCancellation();
              return parent.withValue(KEY, new CallReset(parent));
            }
          };
        }
      };

  /** Call on the thread that gRPC called. */
  static CallReset ofCurrentCall() {
    return KEY.get();
  }

  void run() {
    parent.cancel(new TimeoutException("The caller has stopped reading."));
  }
}
