package dev.lockstep.lab.explore.operation;

import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;
import java.util.Set;

/** How to carry out one operation. An object serves one schedule. */
public interface Procedure {
  default TopicLayout layout() {
    return TopicLayout.USUAL;
  }

  /** Brings a healthy cluster to where the operation starts. No fault comes meanwhile. */
  default void prepare(RunContext context) {}

  /**
   * Returns once the operation is complete. Any node may crash or be cut off meanwhile, and one
   * that was stopped with its data may be started.
   */
  void perform(RunContext context);

  /**
   * For an operation that {@link Operation#isCancelled}. Called at a step, so it must not block.
   */
  default void cancel(RunContext context) {
    throw new UnsupportedOperationException("The operation cannot be cancelled");
  }

  /** After healing, records or checks whatever lies beyond the usual topic. */
  default void audit(RunContext context) {}

  /** The nodes that the cluster is meant to remove, and that then stop by themselves. */
  default Set<String> removed() {
    return Set.of();
  }
}
