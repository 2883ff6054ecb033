package dev.lockstep.lab.bench;

import dev.lockstep.lab.system.Cluster;
import dev.lockstep.lab.system.Contender;
import dev.lockstep.lab.system.Topic;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** One thing done to a cluster, which yields the figures of one or more workloads. */
interface Experiment {
  /** What an experiment needs, in the order in which they run. */
  enum Needs {
    /** Only clients, so a user's own cluster will do. */
    CLIENTS,
    /** To signal the nodes. A restart costs them their warm-up, so these come after the others. */
    PROCESSES,
    /** A cluster that has just been launched, with nothing else running. */
    FRESH_CLUSTER
  }

  /**
   * One run.
   *
   * @param duration of a bulk run; other experiments take a share of it
   * @param maxBytes the most that may be written, for the disk to hold three copies
   */
  record Run(Cluster cluster, Contender contender, Duration duration, long maxBytes) {
    Topic readyTopic(int partitions) {
      Topic topic = cluster.createTopic(partitions, contender);
      topic.awaitReplicated();
      return topic;
    }
  }

  List<Workload> yields();

  Needs needs();

  /** Whether it writes as fast as it can. */
  default boolean floods() {
    return false;
  }

  default boolean appliesTo(Contender contender) {
    return true;
  }

  Map<Workload, Double> measure(Run run);

  static double millis(long nanos) {
    return nanos / 1e6;
  }

  static double perSecond(double amount, Duration time) {
    return amount * 1e9 / time.toNanos();
  }
}
