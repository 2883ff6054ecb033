package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;

import com.google.common.collect.Comparators;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Allows or refuses calls, and ends those that are still open when their caller loses a right or
 * its token.
 */
public final class Authorizer {
  private static final Duration MIN_EXPIRY_WAIT = Duration.ofMillis(10);

  /** A timer does not follow a clock that is put forward. */
  private static final Duration MAX_EXPIRY_WAIT = Duration.ofSeconds(30);

  private final Consumer<Reason> onRefusal;
  private final Executor pool;
  private final Set<Watch> watches = ConcurrentHashMap.newKeySet();

  Authorizer(Consumer<Reason> onRefusal, Executor pool) {
    this.pool = pool;
    this.onRefusal = onRefusal;
  }

  /** Throws {@link ApiException} unless the caller may begin the call now. */
  public void authorize(Session session, Permission permission) {
    try {
      check(session, permission);
    } catch (ApiException refusal) {
      onRefusal.accept(session.auditIfDenied(refusal).reason());
      throw refusal.withOutcome(OUTCOME_NOT_WRITTEN);
    }
  }

  /**
   * Checks the permission after each change of the access rules and when the caller's token
   * expires, until the result is closed.
   *
   * @param onRevoked called at most once, on any thread
   */
  public Watch watch(Session session, Permission permission, Consumer<ApiException> onRevoked) {
    var watch = new Watch(session, permission, onRevoked);
    watches.add(watch);
    watch.awaitExpiry();
    return watch;
  }

  void recheckAll() {
    watches.forEach(Watch::recheck);
  }

  private static void check(Session session, Permission permission) {
    session.caller().requireAnyRule();
    permission.check(session.caller());
  }

  /** The permission of one stream or long poll. */
  public final class Watch implements AutoCloseable {
    private final Session session;
    private final Permission permission;
    private final Consumer<ApiException> onRevoked;
    private final AtomicReference<@Nullable ApiException> revocation = new AtomicReference<>();

    private @Nullable CompletableFuture<?> timer;
    private boolean closed;

    private Watch(Session session, Permission permission, Consumer<ApiException> onRevoked) {
      this.session = session;
      this.permission = permission;
      this.onRevoked = onRevoked;
    }

    /**
     * Empty if the call may go on. Ask before records are sent: the check that a change sets off
     * may come after a record that was written behind that change.
     */
    public Optional<ApiException> revocation() {
      try {
        check(session, permission);
      } catch (ApiException refusal) {
        ApiException error = refusal.withOutcome(OUTCOME_UNKNOWN);
        if (revocation.compareAndSet(null, error)) {
          onRefusal.accept(session.auditIfDenied(error).reason());
          onRevoked.accept(error);
        }
      }
      return Optional.ofNullable(revocation.get());
    }

    private void recheck() {
      if (revocation().isEmpty()) {
        awaitExpiry();
      }
    }

    private void awaitExpiry() {
      session
          .caller()
          .expiry()
          .ifPresent(expiry -> recheckAfter(Duration.between(Instant.now(), expiry)));
    }

    private synchronized void recheckAfter(Duration wait) {
      stopTimer();
      if (!closed) {
        timer =
            Scheduler.after(
                Comparators.max(MIN_EXPIRY_WAIT, Comparators.min(wait, MAX_EXPIRY_WAIT)));
        // Never on this thread, which holds the lock.
        var unused = timer.thenRunAsync(this::recheck, pool);
      }
    }

    private void stopTimer() {
      if (timer != null) {
        timer.cancel(false);
      }
    }

    @Override
    public synchronized void close() {
      closed = true;
      stopTimer();
      watches.remove(this);
    }
  }
}
