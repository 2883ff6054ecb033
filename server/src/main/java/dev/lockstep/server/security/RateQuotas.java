package dev.lockstep.server.security;

import com.google.common.base.Ticker;
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import dev.lockstep.api.v1.RateQuota;
import dev.lockstep.api.v1.Traffic;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.statemachine.access.AccessList;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.DoubleAdder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The callers' rates for one kind of traffic: their own from the metadata, or the node's default.
 */
public final class RateQuotas {
  private static final Logger LOG = LoggerFactory.getLogger(RateQuotas.class);

  private final Traffic traffic;
  private final long defaultBytesPerSecond;
  private final Authenticator authenticator;
  private final DoubleAdder throttledSeconds = new DoubleAdder();
  private final TokenBucket notices = new TokenBucket(1, Duration.ofSeconds(30));
  private final LoadingCache<String, ByteRate> rates =
      CacheBuilder.newBuilder().weakValues().build(CacheLoader.from(this::create));

  RateQuotas(Traffic traffic, long defaultBytesPerSecond, Authenticator authenticator) {
    this.traffic = traffic;
    this.defaultBytesPerSecond = defaultBytesPerSecond;
    this.authenticator = authenticator;
  }

  /** For how long callers have been over their quotas, added up. */
  public double throttledSeconds() {
    return throttledSeconds.sum();
  }

  ByteRate of(String caller) {
    return caller.equals(UnrestrictedCaller.NODE.name())
        ? ByteRate.UNLIMITED
        : rates.getUnchecked(caller);
  }

  private ByteRate create(String caller) {
    return new ByteRate(
        () -> limitOf(caller), seconds -> noteExcess(caller, seconds), Ticker.systemTicker());
  }

  private long limitOf(String caller) {
    AccessList access = authenticator.lastKnown();
    List<RateQuota> own = access == null ? null : access.quotas().get(caller);
    if (own != null) {
      for (RateQuota quota : own) {
        if (quota.getTraffic() == traffic) {
          return quota.getBytesPerSecond();
        }
      }
    }
    return defaultBytesPerSecond;
  }

  /** The metric names no caller, since there may be any number. */
  private void noteExcess(String caller, double seconds) {
    throttledSeconds.add(seconds);
    if (notices.tryTake()) {
      LOG.info(
          "Caller {} is slowed to its {} quota of {} bytes a second",
          UserText.quote(caller),
          AccessRules.nameOf(traffic),
          limitOf(caller));
    }
  }
}
