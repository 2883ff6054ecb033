package dev.lockstep.client.routing;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import io.grpc.Deadline;
import io.grpc.MethodDescriptor;

/**
 * A call about one partition that may take minutes. It is waited for as long as its node answers
 * other questions. The client's timeout bounds only the retries, and counts from the first failure.
 */
public final class LongCall {
  /** Starting over is expensive, so a node that is merely busy gets time to answer again. */
  private static final long MAX_UNREACHABLE_NANOS = SECONDS.toNanos(3);

  private final ClusterClient cluster;
  private final TopicRoutes routes;
  private final int partition;
  private long reachableAtNanos;

  public LongCall(ClusterClient cluster, TopicPartition partition) {
    this.cluster = cluster;
    this.routes = cluster.routes().lookUp(partition);
    this.partition = partition.partition();
  }

  public <Q, A> A run(MethodDescriptor<Q, A> method, Q request) {
    Deadline retries = null;
    while (true) {
      NodeConnection node = choose();
      reachableAtNanos = System.nanoTime();
      try {
        return new SingleCall<>(node, method, request).run(() -> isAlive(node));
      } catch (LockstepException e) {
        if (!e.isRetriable()) {
          throw e;
        } else if (retries == null) {
          retries = Deadline.after(NANOSECONDS.convert(cluster.timeout()), NANOSECONDS);
        } else if (retries.isExpired()) {
          throw ErrorTranslator.timedOut(cluster.timeout(), routes.explain(partition, e));
        }
      }
      cluster.pauseForRoutes(routes.name());
    }
  }

  /** Any node takes the call, so a partition without a leader can be asked about too. */
  private NodeConnection choose() {
    NodeConnection leader = routes.leader(partition);
    return leader == null || leader.isUnreachable() ? cluster.nodes().candidates().get(0) : leader;
  }

  private boolean isAlive(NodeConnection node) {
    // Asking for routes is what finds out which nodes answer.
    cluster.routes().requestRefresh(routes.name());
    if (!node.isUnreachable()) {
      reachableAtNanos = System.nanoTime();
    }
    return System.nanoTime() - reachableAtNanos < MAX_UNREACHABLE_NANOS;
  }
}
