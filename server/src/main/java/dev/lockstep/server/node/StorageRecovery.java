package dev.lockstep.server.node;

import dev.lockstep.internal.peer.Hello;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.DataDirectory;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.transport.PeerTransport;
import dev.lockstep.statemachine.store.CorruptTableException;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens a node's storage, and restarts the node in place when that is damaged: on what can be
 * salvaged of a corrupt RocksDB, or on an empty directory that the other nodes refill.
 */
final class StorageRecovery {
  private static final Logger LOG = LoggerFactory.getLogger(StorageRecovery.class);

  /** Lets the call that met a corrupt file be answered before the node's ports close. */
  private static final Duration PAUSE_BEFORE_SALVAGE = Duration.ofMillis(500);

  private final NodeConfig config;
  private final Lifecycle lifecycle;
  private final Lifecycle.Step openNode;
  private final AtomicBoolean salvaging = new AtomicBoolean();

  /** Guarded by the lifecycle. */
  private boolean knownCorrupt;

  StorageRecovery(NodeConfig config, Lifecycle lifecycle, Lifecycle.Step openNode) {
    this.config = config;
    this.lifecycle = lifecycle;
    this.openNode = openNode;
  }

  /** Empty if the directory was set aside, and the node has been opened again on an empty one. */
  Optional<NodeStorage> open(
      DataDirectory directory, Disk disk, PeerTransport transport, Bootstrap bootstrap)
      throws IOException {
    boolean corrupt = knownCorrupt;
    knownCorrupt = false;
    try {
      NodeStorage storage =
          NodeStorage.open(directory, config.tuning(), disk, corrupt, this::storageFailed);
      salvaging.set(false);
      return Optional.of(lifecycle.own(storage));
    } catch (DamageException e) {
      transport.announceFiles(Hello.Files.DAMAGED);
      bootstrap.checkOthersCanRefill(e);
      LOG.error(
          "{} Node {} has moved its files to {}, and joins again with an empty disk.",
          e.getMessage(),
          config.name(),
          directory.setAside());
      reopen();
      return Optional.empty();
    }
  }

  private void storageFailed(StorageException cause) {
    if (!(cause instanceof CorruptTableException)) {
      lifecycle.stop(cause);
    } else if (salvaging.compareAndSet(false, true)) {
      LOG.error(
          "Node {} reopens its state, which is damaged: {}", config.name(), cause.getMessage());
      Threads.start("salvage", this::salvage);
    }
  }

  /** All replicas share the one RocksDB, so all of them close while it is exchanged. */
  private void salvage() {
    Scheduler.after(PAUSE_BEFORE_SALVAGE).join();
    lifecycle.resume(
        () -> {
          knownCorrupt = true;
          reopen();
        });
  }

  private void reopen() throws IOException {
    lifecycle.closeComponents(/* afterFailure= */ true);
    openNode.run();
  }
}
