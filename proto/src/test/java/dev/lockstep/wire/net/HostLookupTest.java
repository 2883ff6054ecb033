package dev.lockstep.wire.net;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ticker;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.net.InetAddresses;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;

class HostLookupTest {
  private static final String NAME = "log-1.Test";

  private long seconds;
  private InetAddress current = loopback(1);
  private int queries;
  private final Ticker ticker =
      new Ticker() {
        @Override
        public long read() {
          return SECONDS.toNanos(seconds);
        }
      };

  @Test
  void eachSecondBringsTheCurrentAddressForOneQuery() throws IOException {
    HostLookup lookup = behindTheJvmsCache(NAME::equalsIgnoreCase);

    for (seconds = -100; seconds < 100; seconds++) {
      current = loopback((int) seconds + 101);
      assertThat(lookup.fresh(NAME)).containsExactly(current);
      assertThat(lookup.fresh(NAME)).containsExactly(current);
    }
    assertThat(queries).isEqualTo(200);
  }

  @Test
  void aNameThatIsKnownOnlyAsSpelledIsStillFound() throws IOException {
    seconds = 5;

    assertThat(behindTheJvmsCache(NAME::equals).fresh(NAME)).containsExactly(current);
  }

  private HostLookup behindTheJvmsCache(Predicate<String> isKnown) {
    Cache<String, InetAddress> cache =
        CacheBuilder.newBuilder().expireAfterWrite(Duration.ofSeconds(30)).ticker(ticker).build();
    return new HostLookup(
        host -> {
          if (!isKnown.test(host)) {
            throw new UnknownHostException(host);
          }
          return new InetAddress[] {cache.asMap().computeIfAbsent(host, missed -> query())};
        },
        ticker);
  }

  private InetAddress query() {
    queries++;
    return current;
  }

  private static InetAddress loopback(int number) {
    return InetAddresses.forString("127.0.0." + number);
  }
}
