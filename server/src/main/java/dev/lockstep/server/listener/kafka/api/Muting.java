package dev.lockstep.server.listener.kafka.api;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.primitives.Ints;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.security.ByteRate;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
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

  /** What the caller owed of each rate when this connection first used it. Done once it is paid. */
  private final Map<ByteRate, CompletableFuture<Boolean>> earlierDebts = new ConcurrentHashMap<>();

  /** Completes once the last work that {@link #afterEarlierDebt} holds has begun. */
  private CompletableFuture<?> held = NOW;

  /** Both are confined to the connection's executor. */
  private boolean refusedWrite;

  private boolean leftTurn;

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
   * connecting anew would escape the quota. If that takes too long it goes on, and finds that it
   * still {@link #owes}. For the event loop alone.
   */
  public void begin(ByteRate rate) {
    if (!earlierDebts.containsKey(rate)) {
      CompletableFuture<Boolean> debt = rate.whenPaid();
      if (!debt.isDone() && rate.takeTurn()) {
        debt.complete(true);
      }
      earlierDebts.put(rate, debt);
      if (!debt.isDone() && rate.delay().compareTo(MAX_FIRST_WAIT) <= 0) {
        muteUntil(Scheduler.completeOnTimeout(debt.copy(), false, MAX_FIRST_WAIT));
      }
    }
  }

  /** If so, a request must move no records. Its answer only tells the client how long to wait. */
  boolean owes(ByteRate rate) {
    CompletableFuture<Boolean> debt = earlierDebts.getOrDefault(rate, NOW);
    // Its timer notices only later that a quota is gone, and no wait would be announced meanwhile.
    if (!debt.isDone() && rate.delay().isZero()) {
      debt.complete(true);
    }
    return !debt.isDone() || debt.isCancelled();
  }

  /**
   * Whether to take a write. None is taken after a refusal, since it may have been in flight, and
   * would overtake the retry. Only a new connection is sure to have nothing in flight.
   *
   * @throws ProtocolViolation once the debt is paid, so that the client connects anew
   */
  boolean admitsWrite(ByteRate rate) {
    if (owes(rate)) {
      refusedWrite = true;
    } else if (refusedWrite) {
      if (!leftTurn) {
        leftTurn = true;
        rate.leaveTurn();
      }
      throw new ProtocolViolation(
          "A write was refused for its caller's quota. A new connection keeps the later ones in order.");
    }
    return !refusedWrite;
  }

  /**
   * For work whose client awaits no answer, and so would not repeat it after a refusal. It keeps
   * its order.
   *
   * @param serial the connection's executor, on which this is called
   */
  @SuppressWarnings("FutureReturnValueIgnored") // The next waits only until this one has begun.
  <R> CompletableFuture<R> afterEarlierDebt(
      ByteRate rate, Executor serial, Supplier<CompletableFuture<R>> work) {
    if (held.isDone() && !owes(rate)) {
      return work.get();
    }
    CompletableFuture<?> turn = held.isDone() ? earlierDebts.getOrDefault(rate, NOW) : held;
    var unused = throttle(rate);
    CompletableFuture<CompletableFuture<R>> begun = turn.thenApplyAsync(paid -> work.get(), serial);
    held = begun;
    return begun.thenCompose(answer -> answer);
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
    earlierDebts.values().forEach(debt -> debt.cancel(false));
    muteUntil(NOW);
  }
}
