package dev.lockstep.server.listener.grpc.admission;

import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import io.grpc.Context;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * What a service is given with an admitted call.
 *
 * @param abort ends the call from any thread, which the service sees as a cancellation
 * @param reset the same, but at once, and what has not been sent is dropped
 */
public record CallContext(Session session, Consumer<ApiException> abort, Runnable reset) {
  static final Context.Key<CallContext> KEY = Context.key("call");

  /** Call on the thread that gRPC called. */
  public static CallContext current() {
    return Objects.requireNonNull(KEY.get(), "The call has not been admitted");
  }
}
