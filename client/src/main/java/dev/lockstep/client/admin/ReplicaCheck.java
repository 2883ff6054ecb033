package dev.lockstep.client.admin;

import java.util.Optional;
import java.util.OptionalLong;

/**
 * What {@link Admin#verify} found of one replica of a partition.
 *
 * @param detail for people; empty if it is healthy
 * @param firstOffset where the first range that differs begins; empty unless records differ
 * @param lastOffset the last offset of that range
 * @param lastRepair earlier damage, which has no bearing on the finding
 */
public record ReplicaCheck(
    String node,
    Finding finding,
    String detail,
    OptionalLong firstOffset,
    OptionalLong lastOffset,
    Optional<Repair> lastRepair) {
  /** The verdict on a replica. */
  public enum Finding {
    /** Its bytes match its digests, and it is not outvoted. */
    SOUND,
    /** Its bytes do not match its own checksums or digests. */
    DAMAGED,
    /** Its digest differs from that of a majority. */
    DIVERGED,
    /** Replicas differ, and no majority says which is right. */
    DISPUTED,
    /** It is down or too far behind, or this version has no name for what was found. */
    UNCHECKED;

    /** Whether the check ran and found something wrong. */
    public boolean isFault() {
      return this != SOUND && this != UNCHECKED;
    }
  }
}
