package dev.lockstep.lab.explore.cluster;

import dev.lockstep.lab.host.Workspace;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;

/**
 * Lends loopback ports to clusters. They are used again, or a long search would sweep the lab's
 * whole range and take the ports of another run's stopped nodes. Safe for many threads.
 */
public final class PortPool {
  private final Workspace workspace;
  private final Queue<Integer> returned = new ArrayDeque<>();

  public PortPool(Workspace workspace) {
    this.workspace = workspace;
  }

  synchronized int borrow() {
    while (!returned.isEmpty()) {
      int port = returned.remove();
      if (Workspace.isFree(port)) {
        return port;
      }
    }
    return workspace.freePort();
  }

  synchronized void giveBack(List<Integer> ports) {
    returned.addAll(ports);
  }
}
