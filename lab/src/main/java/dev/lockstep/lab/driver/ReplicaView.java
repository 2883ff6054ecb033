package dev.lockstep.lab.driver;

import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/**
 * One node's view of the partition.
 *
 * @param epoch Kafka's leader epoch, or the Raft term
 * @param commitPoint the offset below which records are committed: Kafka's high watermark
 * @param holdingCompaction nodes that compaction waits for; Kafka waits for none
 */
public record ReplicaView(
    Optional<String> leader,
    String preferredLeader,
    long epoch,
    Set<String> inSync,
    OptionalLong commitPoint,
    List<String> holdingCompaction) {
  public boolean isLedBy(String node) {
    return leader.equals(Optional.of(node));
  }
}
