package dev.lockstep.lab.chaos;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.host.Capability;
import dev.lockstep.lab.support.Labels;
import java.util.Optional;
import java.util.Set;

/**
 * One fault of a schedule. All its choices are made from the seed; only who leads is not.
 *
 * @param atLeaderOf the partition whose leader it hits; empty to hit {@code node}
 * @param node the target, also if that partition has no leader
 * @param seed for whatever else the kind leaves open
 */
public record ChaosFault(
    FaultType kind, Optional<TopicPartition> atLeaderOf, String node, long seed) {
  /** What can go wrong. */
  public enum FaultType {
    KILL,
    KILL_ALL,
    PAUSE,
    /** A kill, with half a sync batch left at the end of the journal. */
    TORN_TAIL,
    POWER_CUT,
    POWER_CUT_ALL,
    /** No packet passes between one node and the others. */
    ISOLATE,
    /** One node's packets to the others are lost, or theirs to it. */
    ONE_WAY_PARTITION,
    /** Two nodes cannot reach each other, and both reach the third. */
    PARTIAL_PARTITION,
    CLOCK_SKEW,
    /** The clocks of a majority are wrong at once, each in its own way. */
    CLOCK_SKEW_SEVERAL,
    MOVE_LEADERSHIP,
    FULL_DISK,
    /** A fourth node joins, or is decommissioned if it is there. */
    RESIZE,
    WIPE,
    /** A node is stopped or killed, and put back from an older copy of its data directory. */
    ROLL_BACK,
    /** A node is stopped, and bytes of its journal or its RocksDB tables are changed. */
    FLIP_BYTES,
    /** A node is killed and evicted. */
    EVICT;

    /** Whether it takes a copy away. The guarantees allow that to one node at a time. */
    boolean losesACopy() {
      return this == WIPE || this == ROLL_BACK || this == FLIP_BYTES || this == EVICT;
    }

    public Set<Capability> needs() {
      return switch (this) {
        case POWER_CUT, POWER_CUT_ALL, FULL_DISK -> Set.of(Capability.DISKS);
        case ISOLATE, ONE_WAY_PARTITION, PARTIAL_PARTITION -> Set.of(Capability.NETWORK);
        case CLOCK_SKEW, CLOCK_SKEW_SEVERAL -> Set.of(Capability.CLOCKS);
        default -> Set.of();
      };
    }

    @Override
    public String toString() {
      return Labels.of(this);
    }
  }
}
