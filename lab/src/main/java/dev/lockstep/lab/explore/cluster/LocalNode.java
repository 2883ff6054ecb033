package dev.lockstep.lab.explore.cluster;

import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.Io;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.server.consensus.ReplicaObserver;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.Release;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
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
  /** One start. Guarded by the order of events. */
  private final class Run implements ReplicaObserver {
    final SimulatedDisk disk;
    final CompletableFuture<Optional<Node>> started = new CompletableFuture<>();
    @Nullable Endpoint endpoint;

    Run(SimulatedDisk disk) {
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
  private final EventOrder events;
  private final Links links;
  private final Consumer<Throwable> whenFailed;
  private final Path image;
  private @Nullable Run run;
  private CompletableFuture<?> closed = CompletableFuture.completedFuture(null);
  private boolean retired;

  /** The listener is told if the node does not start, or stops by itself. */
  LocalNode(NodeConfig config, EventOrder events, Links links, Consumer<Throwable> whenFailed) {
    this.config = config;
    this.events = events;
    this.links = links;
    this.whenFailed = whenFailed;
    image = directory().resolveSibling(name() + ".image");
  }

  public String name() {
    return config.name();
  }

  public Path directory() {
    return config.dataDirectory();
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
    Run next;
    synchronized (events) {
      if (retired) {
        return;
      }
      next = new Run(openDisk());
      run = next;
      links.attach(name(), config.peerAdvertise());
    }
    var platform =
        new Platform(
            next.disk,
            links.networkOf(name(), next::isCurrent),
            InstantSource.system(),
            Release.THIS,
            next);
    try {
      Node node = Node.start(config, platform);
      synchronized (events) {
        next.endpoint = next.isCurrent() ? Endpoint.of(name(), config.advertise()) : null;
      }
      next.started.complete(Optional.of(node));
      Futures.onDone(
          node.terminated(),
          (none, failure) -> Optional.ofNullable(failure).ifPresent(cause -> failed(next, cause)));
    } catch (RuntimeException e) {
      failed(next, e);
    } finally {
      next.started.complete(Optional.empty());
    }
  }

  private SimulatedDisk openDisk() {
    try {
      if (Files.exists(image)) {
        DataFiles.delete(directory());
        Files.move(image, directory());
      }
      return new SimulatedDisk(name(), Files.createDirectories(directory()), events);
    } catch (IOException e) {
      throw new LabException("Cannot prepare the directory of " + name(), e);
    }
  }

  private void failed(Run failing, Throwable cause) {
    synchronized (events) {
      if (failing.isCurrent()) {
        retire();
        whenFailed.accept(cause);
      }
    }
  }

  /** A clean stop. Blocks. */
  public synchronized void stop() {
    Optional<Run> current;
    synchronized (events) {
      current = Optional.ofNullable(run);
    }
    current.flatMap(stopping -> stopping.started.join()).ifPresent(Node::close);
    end();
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
    try {
      DataFiles.delete(directory());
      DataFiles.delete(image);
    } catch (IOException e) {
      throw new LabException("Cannot wipe " + name(), e);
    }
    events.publish(new Event.Stopped(events.memberOf(name()), /* diskLost= */ true));
  }

  /** Returns whether it was running. May be called at an event. */
  public boolean crash() {
    return fail(disk -> disk.crash(image));
  }

  /** Like {@link #crash}, and what was not synced is lost or torn. */
  public boolean cutPower(boolean tear) {
    return fail(disk -> disk.cutPower(image, tear));
  }

  private boolean fail(Failure failure) {
    synchronized (events) {
      Run ending = run;
      if (ending == null) {
        return false;
      }
      run = null;
      try {
        failure.strike(ending.disk);
      } catch (IOException e) {
        throw new LabException("Cannot take the image of " + name(), e);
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
      end();
    }
  }

  private void end() {
    synchronized (events) {
      Run ending = run;
      run = null;
      if (ending != null) {
        release(ending);
      }
    }
  }

  private void release(Run ending) {
    links.detach(name());
    Optional<Endpoint> endpoint = Optional.ofNullable(ending.endpoint);
    closed =
        ending.started.thenAcceptAsync(
            node -> {
              endpoint.ifPresent(open -> open.channel().shutdownNow());
              node.ifPresent(Node::close);
            },
            task -> Threads.start("explore-close", task));
    events.publish(new Event.Stopped(events.memberOf(name()), /* diskLost= */ false));
  }

  private void awaitClosed() {
    CompletableFuture<?> closing;
    synchronized (events) {
      closing = closed.copy();
    }
    try {
      closing.orTimeout(Waiting.PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
    } catch (CompletionException e) {
      throw new LabException("What was left of " + name() + " did not close", e);
    }
  }

  private interface Failure {
    void strike(SimulatedDisk disk) throws IOException;
  }
}
