package dev.lockstep.server.runtime.config;

import java.time.Duration;

/**
 * The settings of a node whose defaults suit most clusters.
 *
 * @param failureTimeout how long a node may be silent before the others replace it as leader
 * @param requestTimeout how long a write may wait for its replicas before its outcome is unknown
 * @param producerExpiry how long a partition remembers a producer that sends nothing
 * @param memoryBudgetBytes heap for records in flight; beyond it, callers wait
 * @param storageMemoryBytes native memory for RocksDB's write buffers and cache together
 * @param snapshotIntervalBytes how much a node applies between snapshots, and so replays at a start
 * @param raftLogRetentionBytes how much Raft log a group keeps for a follower that is behind
 * @param auditBytes how much of the disk the audit log may take
 */
public record Tuning(
    Duration failureTimeout,
    Duration requestTimeout,
    Duration producerExpiry,
    long memoryBudgetBytes,
    long storageMemoryBytes,
    long snapshotIntervalBytes,
    long raftLogRetentionBytes,
    long auditBytes,
    BackgroundConfig background) {

  private static final long MIB = 1 << 20;

  /**
   * Throws {@link IllegalArgumentException}, worded for the operator, if the values cannot work.
   */
  public Tuning {
    requireAtLeast("failure-timeout", failureTimeout.toMillis(), 200, "ms");
    requireAtLeast("request-timeout", requestTimeout.toMillis(), failureTimeout.toMillis(), "ms");
    requireAtLeast("producer-expiry", producerExpiry.toMillis(), 1000, "ms");
    requireAtLeast("memory-budget", memoryBudgetBytes / MIB, 16, "MiB");
    requireAtLeast("storage-memory", storageMemoryBytes / MIB, 16, "MiB");
    requireAtLeast("snapshot-interval", snapshotIntervalBytes / 1024, 64, "KiB");
    requireAtLeast("raft-log-retention", raftLogRetentionBytes / 1024, 64, "KiB");
    requireAtLeast("audit-size", auditBytes / MIB, 16, "MiB");
  }

  public static Tuning defaults() {
    long quarterOfHeap = Runtime.getRuntime().maxMemory() / 4;
    return new Tuning(
        Duration.ofSeconds(1),
        Duration.ofSeconds(10),
        Duration.ofDays(1),
        Math.max(16 * MIB, Math.min(quarterOfHeap, 256 * MIB)),
        128 * MIB,
        256 * MIB,
        1024 * MIB,
        1024 * MIB,
        BackgroundConfig.DEFAULT);
  }

  static void requireAtLeast(String setting, long value, long least, String unit) {
    if (value < least) {
      throw new IllegalArgumentException(setting + " must be at least " + least + unit + ".");
    }
  }
}
