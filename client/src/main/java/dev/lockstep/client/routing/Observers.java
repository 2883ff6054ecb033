package dev.lockstep.client.routing;

import com.google.common.util.concurrent.RateLimiter;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.function.Consumer;

/** Keeps a fault in metrics or tracing from costing a record. */
public final class Observers {
  private static final RateLimiter ONCE_A_MINUTE = RateLimiter.create(1.0 / 60);

  private Observers() {}

  public static <O> void tell(List<O> observers, Consumer<O> event) {
    for (O observer : observers) {
      try {
        event.accept(observer);
      } catch (RuntimeException | LinkageError e) {
        // The application chooses the versions of the libraries that observers call.
        if (ONCE_A_MINUTE.tryAcquire()) {
          System.getLogger("dev.lockstep.client")
              .log(Level.WARNING, "The client goes on after a fault in its telemetry.", e);
        }
      }
    }
  }
}
