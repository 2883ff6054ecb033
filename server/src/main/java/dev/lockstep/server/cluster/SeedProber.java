package dev.lockstep.server.cluster;

import com.google.common.net.HostAndPort;
import dev.lockstep.internal.peer.Hello;
import dev.lockstep.internal.state.Member;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.transport.Answers;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.server.transport.RefusedException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks all the seeds at once for their hellos. */
public final class SeedProber {
  static final Duration TIMEOUT = Duration.ofSeconds(10);
  private static final Logger LOG = LoggerFactory.getLogger(SeedProber.class);

  private final PeerTransport transport;
  private final List<HostAndPort> seeds;
  private final Map<HostAndPort, String> refusals = new ConcurrentHashMap<>();

  public SeedProber(PeerTransport transport, List<HostAndPort> seeds) {
    this.transport = transport;
    this.seeds = seeds;
  }

  List<HostAndPort> seeds() {
    return seeds;
  }

  Member self() {
    return transport.self();
  }

  /** From the seeds that answer in time. Blocks. */
  Map<HostAndPort, Hello> probeAll(Duration timeout) {
    return Answers.of(seeds, seed -> Scheduler.orTimeout(begin(seed), timeout)).successful().join();
  }

  private CompletableFuture<Hello> begin(HostAndPort seed) {
    return Futures.attemptOn(task -> Threads.start("probe", task), () -> probe(seed));
  }

  private CompletableFuture<Hello> probe(HostAndPort seed) throws IOException {
    try {
      return CompletableFuture.completedFuture(transport.probe(seed));
    } catch (RefusedException e) {
      String why = String.valueOf(e.getMessage());
      if (!why.equals(refusals.put(seed, why))) {
        LOG.warn("Cannot use the seed {}: {}", seed, why);
      }
      throw e;
    }
  }
}
