package dev.lockstep.server.node.metrics;

import static io.prometheus.metrics.model.snapshots.Unit.millisToSeconds;

import dev.lockstep.internal.peer.ReplicaReport;

/** What keeps the partitions that this node leads from being compacted, at one scrape. */
final class CompactionGauges {
  private final long nowMs;
  private int held;
  private int failing;
  private long heldBytes;
  private long longestMs;

  CompactionGauges(long nowMs) {
    this.nowMs = nowMs;
  }

  void countLed(ReplicaReport report) {
    failing += report.getCompaction().getFailure().isEmpty() ? 0 : 1;
    if (report.hasRoundDueSinceMs() && report.getUnacknowledgedCount() > 0) {
      held++;
      heldBytes += report.getCompaction().getDirtyBytes();
      longestMs = Math.max(longestMs, nowMs - report.getRoundDueSinceMs());
    }
  }

  void addTo(Gauges gauges) {
    gauges.add(
        "lockstep_compaction_held_partitions",
        "Partitions led by this node whose compaction waits for a replica.",
        held);
    gauges.add(
        "lockstep_compaction_held_bytes",
        "Bytes that the held partitions have taken since their last round.",
        heldBytes);
    gauges.add(
        "lockstep_compaction_held_seconds",
        "How long the longest-held partition has been due for a round.",
        millisToSeconds(longestMs));
    gauges.add(
        "lockstep_compaction_failing_partitions",
        "Partitions led by this node whose last attempt at a round failed.",
        failing);
  }
}
