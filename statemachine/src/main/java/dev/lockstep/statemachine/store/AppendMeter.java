package dev.lockstep.statemachine.store;

import java.util.concurrent.atomic.LongAdder;

/** Counts what all replicas of a node append, so that background work can give way to it. */
public final class AppendMeter {
  private final LongAdder all = new LongAdder();
  private final LongAdder compacted = new LongAdder();

  public void add(long bytes, boolean toCompacted) {
    all.add(bytes);
    if (toCompacted) {
      compacted.add(bytes);
    }
  }

  public long bytes() {
    return all.sum();
  }

  /** The part that went to compacted partitions. */
  public long compactedBytes() {
    return compacted.sum();
  }
}
