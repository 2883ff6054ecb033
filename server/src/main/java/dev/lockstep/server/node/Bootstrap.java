package dev.lockstep.server.node;

import com.google.common.net.HostAndPort;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Identity;
import dev.lockstep.server.cluster.ClusterFormation;
import dev.lockstep.server.cluster.SeedProber;
import dev.lockstep.server.cluster.StartupChecks;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.DataDirectory;
import dev.lockstep.server.transport.PeerTransport;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Connects a node to its cluster: the one that its data directory names, or a new one. */
final class Bootstrap {
  private static final Duration RETRY_PAUSE = Duration.ofMillis(50);

  /** Starts what needs a cluster. */
  interface Joiner {
    void join(Founding founding) throws IOException;
  }

  private final Lifecycle lifecycle;
  private final DataDirectory directory;
  private final PeerTransport transport;
  private final ClusterFormation formation;
  private final StartupChecks checks;
  private final Optional<Founding> stored;

  /** Starts the transport. Throws if the seeds belong to another cluster. */
  Bootstrap(
      Lifecycle lifecycle,
      DataDirectory directory,
      PeerTransport transport,
      List<HostAndPort> seeds) {
    this.lifecycle = lifecycle;
    this.directory = directory;
    this.transport = transport;
    var prober = new SeedProber(transport, seeds);
    formation = new ClusterFormation(prober);
    checks = new StartupChecks(prober, directory.root());
    Identity identity = directory.identity();
    stored = identity.hasFounding() ? Optional.of(identity.getFounding()) : Optional.empty();
    // Before the first probe is answered: a member must never pass for an empty seed.
    stored.ifPresent(transport::belongTo);
    transport.start();
    stored.ifPresent(checks::checkSeedsShare);
    Futures.onDone(transport.expelled(), (gone, none) -> lifecycle.stop(checks.expelled()));
    Futures.onDone(transport.duplicated(), (peer, none) -> lifecycle.stop(checks.duplicated(peer)));
  }

  /** Throws unless other nodes have everything that the damaged directory held. */
  void checkOthersCanRefill(DamageException damage) throws IOException {
    checks.checkOthersCanRefill(stored.orElseThrow(() -> damage), damage);
  }

  /** At once if the node has a cluster, and otherwise on a thread that first finds it one. */
  void join(Joiner joiner) throws IOException {
    if (stored.isPresent()) {
      joiner.join(stored.get());
    } else {
      Threads.start("formation", () -> form(joiner));
    }
  }

  private void form(Joiner joiner) {
    try {
      Optional<Founding> found = formation.attempt();
      while (found.isEmpty() && lifecycle.isRunning()) {
        Scheduler.after(RETRY_PAUSE).join();
        found = formation.attempt();
      }
      found.ifPresent(founding -> lifecycle.resume(() -> adopt(founding, joiner)));
    } catch (RuntimeException e) {
      lifecycle.fail(e);
    }
  }

  private void adopt(Founding founding, Joiner joiner) throws IOException {
    directory.adopt(founding);
    transport.belongTo(founding);
    joiner.join(founding);
  }
}
