package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.primitives.Ints;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.security.ByteRate;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a connection to its caller's rates, as in KIP-219: a request is answered at once with the
 * time to wait, and the connection is not read for that long.
 */
public final class Muting {
  /** Well below the time after which clients give a request up and connect anew. */
  private static final Duration MAX_FIRST_WAIT = Duration.ofSeconds(5);

  private static final CompletableFuture<Boolean> NOW = completedFuture(true);

  private volatile CompletableFuture<Boolean> unmuted = NOW;
  private @Nullable CompletableFuture<Boolean> awaited;
  private boolean begun;

  /** If so, the action is run once it no longer is. For the event loop alone. */
  @SuppressWarnings("ReferenceEquality")
  public boolean isMuted(Runnable onUnmuted) {
    CompletableFuture<Boolean> current = unmuted;
    if (current.isDone()) {
      return false;
    } else if (current != awaited) {
      awaited = current;
      Futures.onDone(current, (paid, cancelled) -> onUnmuted.run());
    }
    return true;
  }

  /**
   * Call before each write or read. The first waits for what the caller's other connections owe, or
   * connecting anew would escape the quota. For the event loop alone.
   */
  public void begin(ByteRate rate) {
    if (!begun) {
      begun = true;
      muteUntil(Scheduler.completeOnTimeout(rate.whenPaid(), false, MAX_FIRST_WAIT));
    }
  }

  /** Call once a request is charged. Returns the {@code throttle_time_ms} of its answer. */
  int throttle(ByteRate rate) {
    Duration delay = rate.delay();
    if (!delay.isZero()) {
      muteUntil(rate.whenPaid());
    }
    return Ints.saturatedCast(delay.toMillis());
  }

  private synchronized void muteUntil(CompletableFuture<Boolean> paid) {
    CompletableFuture<Boolean> earlier = unmuted;
    unmuted = paid;
    earlier.cancel(false);
  }

  void close() {
    muteUntil(NOW);
  }
}
