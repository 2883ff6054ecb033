package dev.lockstep.statemachine.transfer;

import dev.lockstep.internal.state.Row;
import java.util.List;

/** A replica's state at one applied index, a chunk at a time. */
public interface SnapshotSource {
  /** The next of all replicated rows other than batches, in key order. Empty at the end. */
  List<Row> nextRows();

  /**
   * The first few batches that end within the offsets, both included; empty if there are none. One
   * that is damaged at the source has an empty value. Several threads may call this at once.
   */
  List<Row> batches(long firstOffset, long lastOffset);

  /** Called with the bytes of batches about to be fetched or read back. May block or throw. */
  default void throttle(long bytes) {}

  /** Whether the pass should end early, and the next go on from a newer state. */
  default boolean hasExpired() {
    return false;
  }
}
