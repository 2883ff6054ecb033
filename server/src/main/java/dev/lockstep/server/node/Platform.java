package dev.lockstep.server.node;

import dev.lockstep.server.consensus.ReplicaObserver;
import dev.lockstep.server.runtime.config.Release;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.transport.Network;
import java.time.InstantSource;

/** What a node stands on, and a test can therefore break. */
public record Platform(
    Disk disk, Network network, InstantSource clock, Release release, ReplicaObserver observer) {
  public static final Platform REAL = new Platform(Disk.REAL, Network.REAL, InstantSource.system());

  public Platform(Disk disk, Network network, InstantSource clock) {
    this(disk, network, clock, Release.THIS);
  }

  public Platform(Disk disk, Network network, InstantSource clock, Release release) {
    this(disk, network, clock, release, ReplicaObserver.NONE);
  }
}
