package dev.lockstep.lab.bench;

import dev.lockstep.lab.support.Labels;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A figure that the benchmark reports, and what Lockstep aims for as a ratio to kafka-fsync. */
public enum Workload {
  BULK_1("MB/s", Target.atLeast(1.3), "Produce 1 KiB records to one partition"),
  BULK_12("MB/s", Target.atLeast(1.3), "Produce 1 KiB records to 12 partitions"),
  BULK_100("MB/s", Target.atLeast(1.3), "Produce 1 KiB records to 100 partitions"),
  SMALL_12("records/s", Target.atLeast(1), "Produce 100-byte records to 12 partitions"),
  DEFAULTS_12("MB/s", Target.atLeast(1), "Produce 1 KiB records to 12 partitions, with no tuning"),
  LATENCY_12("ms", Target.atMost(0.5), "p99 to acknowledge, at 5,000 keyed records/s"),
  TAIL_12("ms", Target.atMost(0.5), "p99 from send to a following consumer, same load"),
  SINGLE("ms", Target.atMost(1), "p50 with one record in flight"),
  TRANSACTIONS(
      "commits/s",
      Target.atLeast(1),
      "One producer's transactions of a record in each of 3 partitions"),
  CONSUME_12("MB/s", Target.atLeast(1), "Read 12 partitions that are not in the page cache"),
  CONSUME_12_WARM("MB/s", null, "Read them again"),
  COMPACTION(
      "ms", Target.atMost(2), "Clean 10 million records over 1 million keys, on every replica"),
  COMPACTION_P99_BEFORE("ms", null, "p99 to acknowledge on that topic, at 5,000 records/s"),
  COMPACTION_P99("ms", null, "The same during the round"),
  COMPACTION_SLOWDOWN("times", null, "The one over the other; Lockstep aims at 2 or less"),
  COMPACTION_LOAD("records/s", null, "Filling that topic; Lockstep indexes each key as it comes"),
  FAILOVER("ms", Target.atMost(0.2), "Longest wait after a leader is killed or frozen"),
  FAILOVER_KILL("ms", null, "Longest wait after SIGKILL of a leader"),
  FAILOVER_STOP("ms", null, "Longest wait after SIGSTOP of a leader"),
  SLOW_FOLLOWER("ms", Target.atMost(0.05), "Longest wait after SIGSTOP of a follower"),
  ROLLING_RESTART(
      "ms", null, "Longest wait while each node restarts in turn; Lockstep aims below 1,000"),
  IDLE_1000("% of a core", Target.atMost(1.5), "CPU of a node with 1,000 idle partitions"),
  IDLE_1000_MEMORY("MiB", Target.atMost(2), "Its resident memory"),
  COLD_START("ms", Target.atMost(0.5), "From launch to the first acknowledgement"),
  FAILOVER_1000("ms", null, "From a node's death until all 1,000 partitions take writes"),
  GROWTH_SMALL("MB/s", null, "Produce to a cluster with 0.5 GB a node"),
  GROWTH_LARGE("MB/s", null, "The same with 5 GB a node"),
  GROWTH_SMALL_MEMORY("MiB", null, "Resident memory of a node after that, at 0.5 GB"),
  GROWTH_LARGE_MEMORY("MiB", null, "The same at 5 GB"),
  GROWTH_SMALL_RESTART("ms", null, "From restarting a killed node until it is in sync, at 0.5 GB"),
  GROWTH_LARGE_RESTART("ms", null, "The same at 5 GB");

  private final String unit;
  private final @Nullable Target target;
  private final String description;

  Workload(String unit, @Nullable Target target, String description) {
    this.unit = unit;
    this.target = target;
    this.description = description;
  }

  public String unit() {
    return unit;
  }

  public Optional<Target> target() {
    return Optional.ofNullable(target);
  }

  public String description() {
    return description;
  }

  @Override
  public String toString() {
    // A constant's name can have no decimal point, so the sizes in gigabytes are words there.
    return Labels.of(this)
        .replace("growth-small", "growth-0.5")
        .replace("growth-large", "growth-5");
  }
}
