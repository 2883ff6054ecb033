package dev.lockstep.lab.bench;

import com.google.errorprone.annotations.Immutable;

/** A bound on the ratio of Lockstep's median to kafka-fsync's. */
@Immutable
public record Target(boolean isFloor, double ratio) {
  static Target atLeast(double ratio) {
    return new Target(true, ratio);
  }

  static Target atMost(double ratio) {
    return new Target(false, ratio);
  }

  public boolean isMetBy(double measured) {
    return isFloor ? measured >= ratio : measured <= ratio;
  }

  @Override
  public String toString() {
    return (isFloor ? "at least " : "at most ") + ratio;
  }
}
