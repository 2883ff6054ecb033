package dev.lockstep.lab.bench;

import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.Topic;
import java.time.Duration;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** One thing done to a cluster, which gives the figures of one or more workloads. */
record Experiment(Type type, Consumer<Run> measure, List<Workload> workloads) {
  private static final Duration FULL_DURATION = Duration.ofSeconds(30);

  /** In the order in which they run. */
  enum Type {
    /** Needs only clients, so a user's own cluster will do. */
    STEADY_LOAD,
    /** The same, but writes as fast as it can. */
    FULL_LOAD,
    /** Brings so many clients that it is no warm-up, and nothing for a user's own cluster. */
    MANY_CLIENTS,
    /** Signals the nodes. A restart costs them their warm-up, so these come after the loads. */
    FAULT,
    /** Needs a cluster that has just been launched, and leaves it fit for the loads. */
    START,
    /** Needs a cluster that has just been launched, with nothing else running, and uses it up. */
    FRESH_CLUSTER,
    /** The same, and is not run on Kafka. */
    FRESH_LOCKSTEP
  }

  /**
   * One run, and its figures.
   *
   * @param duration of a bulk run; other experiments take a share of it
   * @param maxBytes the most that may be written, for the disk to hold three copies
   */
  record Run(
      Cluster cluster,
      BenchSystem system,
      Duration duration,
      long maxBytes,
      BiConsumer<Workload, Double> figures) {
    /** The size for this run: a shorter one than the default, such as a warm-up, has its share. */
    long scaled(long fullSize) {
      return Math.min(fullSize, fullSize * duration.toMillis() / FULL_DURATION.toMillis());
    }

    Topic readyTopic(int partitions) {
      Topic topic = cluster.createTopic(partitions, system.topicSettings());
      topic.awaitReplicated();
      return topic;
    }

    void report(Workload workload, double figure) {
      figures.accept(workload, figure);
    }

    void reportMillis(Workload workload, long nanos) {
      report(workload, nanos / 1e6);
    }
  }

  Experiment(Type type, Consumer<Run> measure, Workload... workloads) {
    this(type, measure, List.of(workloads));
  }

  static double perSecond(double amount, Duration time) {
    return amount * 1e9 / time.toNanos();
  }
}
