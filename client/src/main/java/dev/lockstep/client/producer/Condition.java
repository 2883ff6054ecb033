package dev.lockstep.client.producer;

import static com.google.common.base.Preconditions.checkArgument;

/** What an append expects to find. Those on a key need a compacted topic, and a single record. */
public final class Condition {
  private final dev.lockstep.api.v1.Condition wire;

  private Condition(dev.lockstep.api.v1.Condition.Builder wire) {
    this.wire = wire.build();
  }

  /** The partition ends here, so that the first record gets this offset. */
  public static Condition endOffset(long offset) {
    return new Condition(dev.lockstep.api.v1.Condition.newBuilder().setEndOffset(checked(offset)));
  }

  /** The key's latest record has this offset, and is not a tombstone. */
  public static Condition keyOffset(long offset) {
    return new Condition(dev.lockstep.api.v1.Condition.newBuilder().setKeyOffset(checked(offset)));
  }

  /** The key has no record, or its latest is a tombstone. */
  public static Condition keyAbsent() {
    return new Condition(dev.lockstep.api.v1.Condition.newBuilder().setKeyAbsent(true));
  }

  private static long checked(long offset) {
    checkArgument(offset >= 0, "Offsets count from 0, but got %s.", offset);
    return offset;
  }

  dev.lockstep.api.v1.Condition toWire() {
    return wire;
  }
}
