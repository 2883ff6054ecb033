package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.workload.Layout;
import dev.lockstep.lab.explore.workload.Scene;
import java.util.Set;

/** How to carry out one operation. An object serves one schedule. */
public interface Procedure {
  default Layout layout() {
    return Layout.USUAL;
  }

  /** Brings a healthy cluster to where the operation starts. No fault comes meanwhile. */
  default void prepare(Scene scene) {}

  /**
   * Returns once the operation is complete. Any node may crash or be cut off meanwhile, and one
   * that was stopped with its data may be started.
   */
  void perform(Scene scene);

  /** After healing, records or checks whatever lies beyond the usual topic. */
  default void audit(Scene scene) {}

  /** The nodes that the cluster is meant to remove, and that then stop by themselves. */
  default Set<String> removed() {
    return Set.of();
  }
}
