package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;

import com.google.common.base.Ascii;
import com.google.common.base.Ticker;
import com.google.common.cache.CacheBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The provider's keys, as a thread of their own last loaded them. Nimbus's caching source would
 * make each caller's thread wait for the provider, and anyone can send an unknown key id.
 */
final class ProviderKeys implements AutoCloseable {
  /** The least time between two loads, however many unknown keys are asked for. */
  static final Duration MIN_INTERVAL = Duration.ofSeconds(5);

  static final Duration REFRESH_INTERVAL = Duration.ofMinutes(5);

  /** While the provider is down, the keys that were loaded last are trusted for this long. */
  static final Duration MAX_AGE = Duration.ofDays(1);

  private static final Logger LOG = LoggerFactory.getLogger(ProviderKeys.class);
  private static final Duration MAX_WAIT = Duration.ofSeconds(1);
  private static final int MAX_UNKNOWN_IDS = 1024;
  private static final int MAX_ID_CHARS = 256;
  private static final String ASKING =
      "The JWT's key is new to this node, which is asking the provider for it. Retry.";
  private static final String UNREACHABLE =
      "The node cannot get the keys of the OpenID Connect provider. Its log says why. Retry.";

  /** The time is that at which the load began. */
  private record Loaded(JWKSet keys, long nanos) {}

  private final KeyLoader loader;
  private final Ticker ticker;
  private final ChangeNotifier changed = new ChangeNotifier();

  /** Apart from the task's thread, so that closing does not wait for a provider that hangs. */
  private final ExecutorService loading = Threads.pool("oidc-keys", 1);

  private final PeriodicTask refresher =
      new PeriodicTask("oidc-refresher", Duration.ofSeconds(1), this::refreshIfDue);

  /** When each was first asked for. It is forgotten soon, since it may be published late. */
  private final Map<String, Long> unknownIds;

  private volatile Loaded loaded;
  private volatile String failure = "";
  private boolean busy;
  private boolean wanted = true;
  private long attemptNanos;

  ProviderKeys(KeyLoader loader, Ticker ticker) {
    this.loader = loader;
    this.ticker = ticker;
    unknownIds =
        CacheBuilder.newBuilder()
            .ticker(ticker)
            .maximumSize(MAX_UNKNOWN_IDS)
            .expireAfterWrite(Duration.ofSeconds(30))
            .<String, Long>build()
            .asMap();
    attemptNanos = ticker.read() - MAX_AGE.toNanos();
    loaded = new Loaded(new JWKSet(), attemptNanos);
    refreshIfDue();
    refresher.start();
  }

  /** Fires when a key may have been withdrawn. */
  ChangeNotifier changed() {
    return changed;
  }

  /** Empty if none were loaded, or too long ago. */
  JWKSet current() {
    Loaded last = loaded;
    return ticker.read() - last.nanos() < MAX_AGE.toNanos() ? last.keys() : new JWKSet();
  }

  boolean isWithdrawn(JWK key) {
    return !loaded.keys().getKeys().contains(key);
  }

  /**
   * Returns once the keys are newer than the first request for this one. Only the call that begins
   * a load waits for it, so at most one thread does, and briefly.
   *
   * @throws ApiException one that is retriable, if they are not
   */
  void refreshFor(String keyId) {
    long askedNanos =
        unknownIds.computeIfAbsent(Ascii.truncate(keyId, MAX_ID_CHARS, ""), first -> ticker.read());
    if (loaded.nanos() - askedNanos < 0) {
      want()
          .ifPresent(
              done -> {
                var unused = Uninterruptibles.awaitUninterruptibly(done, MAX_WAIT);
              });
    }
    if (loaded.nanos() - askedNanos < 0) {
      throw new ApiException(REASON_NODE_UNAVAILABLE, failure.isEmpty() ? ASKING : UNREACHABLE);
    }
  }

  /** Whether {@link #refreshFor} has made the refusal. */
  static boolean isForMissingKey(ApiException refusal) {
    return ASKING.equals(refusal.getMessage()) || UNREACHABLE.equals(refusal.getMessage());
  }

  private synchronized Optional<CountDownLatch> want() {
    wanted = true;
    return beginIfDue();
  }

  private void refreshIfDue() {
    var unused = beginIfDue();
  }

  private synchronized Optional<CountDownLatch> beginIfDue() {
    long now = ticker.read();
    if (busy || now - attemptNanos < (wanted ? MIN_INTERVAL : REFRESH_INTERVAL).toNanos()) {
      return Optional.empty();
    }
    busy = true;
    wanted = false;
    attemptNanos = now;
    var done = new CountDownLatch(1);
    loading.execute(
        () -> {
          try {
            load(now);
          } finally {
            finish();
            done.countDown();
          }
        });
    return Optional.of(done);
  }

  private void load(long beganNanos) {
    try {
      JWKSet keys = loader.load();
      boolean differs = !keys.getKeys().equals(loaded.keys().getKeys());
      if (differs || !failure.isEmpty()) {
        LOG.info("Loaded {} keys of the OpenID Connect provider", keys.size());
      }
      // The same objects stay, which the callers' keys then equal at once.
      loaded = new Loaded(differs ? keys : loaded.keys(), beganNanos);
      failure = "";
      if (differs) {
        changed.fire();
      }
    } catch (IOException | RuntimeException e) {
      String cause = e instanceof IOException ? String.valueOf(e.getMessage()) : e.toString();
      if (!cause.equals(failure)) {
        LOG.warn(
            "Cannot get the keys of the OpenID Connect provider, and will try again. {}", cause);
      }
      failure = cause;
    }
  }

  private synchronized void finish() {
    busy = false;
    wanted |= !failure.isEmpty();
  }

  @Override
  public void close() {
    refresher.close();
    loading.shutdownNow();
  }
}
