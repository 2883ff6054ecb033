package dev.lockstep.lab.explore.cluster;

import com.google.common.net.HostAndPort;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import dev.lockstep.server.consensus.ReplicaObserver;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.Release;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One node through its starts and crashes. A crash takes an image of its directory at once and cuts
 * it off from its disk and its peers. What is left of it is then closed, and the image takes the
 * directory's place, so nothing that closing writes is kept.
 */
public final class LocalNode {
  private static final Duration CALL_TIMEOUT = Duration.ofSeconds(3);

  /** One start. Guarded by the order of events. */
  private final class Lifetime implements ReplicaObserver {
    final SimulatedDisk disk;
    final CompletableFuture<Optional<Node>> started = new CompletableFuture<>();
    @Nullable Endpoint endpoint;

    Lifetime(SimulatedDisk disk) {
      this.disk = disk;
    }

    boolean isCurrent() {
      synchronized (events) {
        return run == this;
      }
    }

    @Override
    public void leads(long group, long term) {
      publish(new Event.Leads(events.memberOf(name()), group, term));
    }

    @Override
    public void applied(long group, long term, long index) {
      publish(new Event.Applied(events.memberOf(name()), group, term, index));
    }

    private void publish(Event event) {
      synchronized (events) {
        if (isCurrent()) {
          events.publish(event);
        }
      }
    }
  }

  private final NodeConfig config;
  private final EventSequencer events;
  private final SimulatedNetwork network;
  private final Consumer<Throwable> whenFailed;
  private final Path image;
  private @Nullable Lifetime run;
  private CompletableFuture<?> closed = CompletableFuture.completedFuture(null);
  private boolean retired;

  /** The listener is called if the node does not start, or stops by itself. */
  LocalNode(
      NodeConfig config,
      EventSequencer events,
      SimulatedNetwork network,
      Consumer<Throwable> whenFailed) {
    this.config = config;
    this.events = events;
    this.network = network;
    this.whenFailed = whenFailed;
    image = directory().resolveSibling(name() + ".image");
  }

  public String name() {
    return config.name();
  }

  public Path directory() {
    return config.dataDirectory();
  }

  HostAndPort kafkaAddress() {
    return config.kafka().advertise().get(0);
  }

  public boolean isRunning() {
    synchronized (events) {
      return run != null;
    }
  }

  /** Whether it has been started since it was last wiped. */
  public boolean hasData() {
    return Files.exists(directory()) || Files.exists(image);
  }

  /** Empty unless its ports are open. */
  public Optional<Endpoint> endpoint() {
    synchronized (events) {
      return Optional.ofNullable(run).map(current -> current.endpoint);
    }
  }

  /** Does nothing if it runs or is retired. Blocks until its ports are open. */
  public synchronized void start() {
    if (isRunning()) {
      return;
    }
    awaitClosed();
    Lifetime next;
    synchronized (events) {
      if (retired) {
        return;
      }
      next = new Lifetime(Io.call("prepare the directory of " + name(), this::openDisk));
      run = next;
      network.attach(name(), config.peerAdvertise());
    }
    var platform =
        new Platform(
            next.disk,
            network.networkOf(name(), next::isCurrent),
            InstantSource.system(),
            Release.THIS,
            next);
    try {
      Node node = Node.start(config, platform);
      synchronized (events) {
        next.endpoint =
            next.isCurrent()
                ? Endpoint.open(name(), config.advertise().toString(), CALL_TIMEOUT)
                : null;
      }
      next.started.complete(Optional.of(node));
      var unused =
          node.terminated()
              .whenComplete(
                  (none, cause) -> Optional.ofNullable(cause).ifPresent(c -> failed(next, c)));
    } catch (RuntimeException e) {
      failed(next, e);
    } finally {
      next.started.complete(Optional.empty());
    }
  }

  private SimulatedDisk openDisk() throws IOException {
    if (Files.exists(image)) {
      DataFiles.delete(directory());
      Files.move(image, directory());
    }
    return new SimulatedDisk(name(), Files.createDirectories(directory()), events);
  }

  private void failed(Lifetime failing, Throwable cause) {
    synchronized (events) {
      if (failing.isCurrent()) {
        retire();
        whenFailed.accept(cause);
      }
    }
  }

  /** A clean stop. Blocks. */
  public synchronized void stop() {
    Optional<Lifetime> current;
    synchronized (events) {
      current = Optional.ofNullable(run);
    }
    current.flatMap(stopping -> stopping.started.join()).ifPresent(Node::close);
    end(DiskFault.NONE);
    awaitClosed();
  }

  /** Stops it and copies its directory. What it returns stops it again, and puts the copy back. */
  public synchronized Runnable takeVolumeSnapshot() {
    Path snapshot = directory().resolveSibling(name() + ".snapshot");
    stopAndCopy(directory(), snapshot);
    return () -> stopAndCopy(snapshot, image);
  }

  private synchronized void stopAndCopy(Path from, Path to) {
    stop();
    Io.run("copy " + from, () -> DirectoryImage.copy(from, to));
  }

  /** Stops it, and loses its disk. */
  public synchronized void wipe() {
    stop();
    for (Path lost : List.of(directory(), image)) {
      Io.run("wipe " + name(), () -> DataFiles.delete(lost));
    }
    events.publish(new Event.Stopped(events.memberOf(name()), /* diskLost= */ true));
  }

  /** Returns whether it was running. May be called at an event. */
  public boolean crash() {
    return end(disk -> disk.crash(image));
  }

  /** Like {@link #crash}, and what was not synced is lost or torn. */
  public void cutPower(boolean tear) {
    end(disk -> disk.cutPower(image, tear));
  }

  private boolean end(DiskFault fault) {
    synchronized (events) {
      Lifetime ending = run;
      if (ending == null) {
        return false;
      }
      run = null;
      try {
        Io.run("take the image of " + name(), () -> fault.apply(ending.disk));
      } finally {
        release(ending);
      }
      return true;
    }
  }

  /** It stops for good. Does not wait. */
  public void retire() {
    synchronized (events) {
      retired = true;
      end(DiskFault.NONE);
    }
  }

  private void release(Lifetime ending) {
    network.detach(name());
    Optional<Endpoint> endpoint = Optional.ofNullable(ending.endpoint);
    closed =
        Background.run(
            "explore-close",
            () -> {
              Optional<Node> node = ending.started.join();
              endpoint.ifPresent(Endpoint::close);
              node.ifPresent(Node::close);
            });
    events.publish(new Event.Stopped(events.memberOf(name()), /* diskLost= */ false));
  }

  private void awaitClosed() {
    CompletableFuture<?> closing;
    synchronized (events) {
      closing = closed.copy();
    }
    try {
      closing.orTimeout(Waiting.TIMEOUT.toSeconds(), TimeUnit.SECONDS).join();
    } catch (CompletionException e) {
      throw new LabException("The stopped node " + name() + " did not close", e);
    }
  }

  private interface DiskFault {
    DiskFault NONE = disk -> {};

    void apply(SimulatedDisk disk) throws IOException;
  }
}
