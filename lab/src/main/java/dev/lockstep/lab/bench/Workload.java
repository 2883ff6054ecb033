package dev.lockstep.lab.bench;

import static dev.lockstep.lab.bench.Target.atLeast;
import static dev.lockstep.lab.bench.Target.atMost;

import dev.lockstep.lab.support.Labels;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A figure that the benchmark reports, and what Lockstep aims for. */
public enum Workload {
  BULK_1("MB/s", atLeast(1.1).orDiskLimit(), "Produce 1 KiB records to one partition"),
  BULK_12(
      "MB/s", atLeast(1.1).orDiskLimit().onBothApis(), "Produce 1 KiB records to 12 partitions"),
  BULK_100("MB/s", atLeast(1.1).orDiskLimit(), "Produce 1 KiB records to 100 partitions"),
  SMALL_12("records/s", atLeast(1.2).onBothApis(), "Produce 100-byte records to 12 partitions"),
  DEFAULTS_12(
      "MB/s", atLeast(1.2).onBothApis(), "Produce 1 KiB records to 12 partitions, with no tuning"),
  LATENCY_12("ms", atMost(0.8).onBothApis(), "p99 to acknowledge, at 5,000 keyed records/s"),
  TAIL_12("ms", atMost(0.8).onBothApis(), "p99 from send to a following consumer, same load"),
  FIRST_MINUTE("ms", atMost(1), "p99 to acknowledge under that load, on a cluster just started"),
  SINGLE("ms", atMost(0.8), "p50 with one record in flight"),
  CPU_500("% of a core", atMost(1), "CPU of all nodes at 500 lone keyed records/s"),
  MEMBERS_200("ms", atMost(1), "p50 to acknowledge while 200 members of a group wait for records"),
  TRANSACTIONS(
      "commits/s",
      atLeast(1).ofKafkaFsync(),
      "One producer's transactions of a record in each of 3 partitions"),
  CONSUME_12("MB/s", atLeast(1).onBothApis(), "Read 12 partitions that are not in the page cache"),
  CONSUME_12_WARM("MB/s", atLeast(1).onBothApis(), "Read them again"),
  FANOUT_8(
      "MB/s", atLeast(1).onBothApis(), "Eight consumers together, each reading one cold backlog"),
  FANOUT_8_DISK(
      "times", atMost(1.2).absolute(), "Bytes read from disk meanwhile, over the backlog's size"),
  BACKLOG_READ_P99_BEFORE("ms", null, "p99 to acknowledge, at 5,000 keyed records/s"),
  BACKLOG_READ_P99("ms", null, "The same while a consumer reads a cold backlog of another topic"),
  BACKLOG_READ("times", atMost(2).absolute(), "The one over the other"),
  BACKLOG_READ_RATE("MB/s", null, "The rate of that consumer"),
  OVERLOAD_12(
      "times", atLeast(0.8).absolute(), "Rate of ten producers at full speed, over that of one"),
  OVERLOAD_12_ELECTIONS("elections", atMost(0).absolute(), "Changes of leader meanwhile"),
  OVERLOAD_12_RECOVERY("ms", null, "From their end until p50 is at most twice what it was"),
  COMPACTION(
      "ms",
      atMost(2).ofKafkaFsync(),
      "Clean 10 million records over 1 million keys, on every replica"),
  COMPACTION_P99_BEFORE("ms", null, "p99 to acknowledge on that topic, at 5,000 records/s"),
  COMPACTION_P99("ms", null, "The same during the round"),
  COMPACTION_SLOWDOWN("times", atMost(2).absolute(), "The one over the other"),
  COMPACT_FILL("records/s", atLeast(0.7), "Filling that topic"),
  COMPACT_FILL_SETTLE("ms", null, "From then until the nodes are idle; Lockstep indexes the keys"),
  FAILOVER("ms", atMost(0.2).ofKafkaFsync(), "Longest wait after a leader is killed or frozen"),
  FAILOVER_KILL("ms", null, "Longest wait after SIGKILL of a leader"),
  FAILOVER_STOP("ms", null, "Longest wait after SIGSTOP of a leader"),
  SLOW_FOLLOWER("ms", atMost(0.05).ofKafkaFsync(), "Longest wait after SIGSTOP of a follower"),
  ROLLING_RESTART("ms", atMost(1000).absolute(), "Longest wait while each node restarts in turn"),
  CATCH_UP("ms", atMost(1), "Refill a wiped node with 5 GB, under writes at half the bulk rate"),
  CATCH_UP_LOAD("MB/s", null, "What was written meanwhile"),
  CATCH_UP_DISK("times", null, "A leader's peak disk meanwhile, over the size of all records"),
  IDLE_1000("% of a core", atMost(1.5).ofKafkaFsync(), "CPU of a node with 1,000 idle partitions"),
  IDLE_1000_MEMORY("MiB", atMost(2).ofKafkaFsync(), "Its resident memory"),
  COLD_START("ms", atMost(0.4), "From launch to the first acknowledgement"),
  FAILOVER_1000("ms", atMost(0.2), "From a node's death until all 1,000 partitions take writes"),
  PARTITIONS_10000("ms", atMost(1), "From creating 10,000 partitions until each has taken a write"),
  PARTITIONS_10000_FAILOVER("ms", atMost(0.5), "The same from a node's death"),
  IDLE_10000("% of a core", atMost(1), "CPU of a node with 10,000 idle partitions"),
  IDLE_10000_MEMORY("MiB", atMost(1.5), "Its resident memory"),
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

  /** The system that its ratios are to. */
  public BenchSystem baseline() {
    return target != null && target.basis() == Target.Basis.KAFKA_FSYNC
        ? BenchSystem.KAFKA_FSYNC
        : BenchSystem.KAFKA;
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
