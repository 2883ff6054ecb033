package dev.lockstep.lab.bench;

import com.google.errorprone.annotations.Immutable;
import dev.lockstep.lab.support.Labels;
import java.math.BigDecimal;
import java.util.Optional;
import java.util.OptionalDouble;

/**
 * A bound on Lockstep's median.
 *
 * @param coversKafkaApi whether it holds for lockstep-kafka too
 * @param yieldsToDisk whether a rate near the disk's limit meets it as well
 */
@Immutable
public record Target(
    boolean isFloor, double bound, Basis basis, boolean coversKafkaApi, boolean yieldsToDisk) {
  private static final int PERCENT_OF_DISK = 90;

  /** What the median is divided by before it is compared with the bound. */
  public enum Basis {
    KAFKA,
    KAFKA_FSYNC,
    NOTHING
  }

  static Target atLeast(double ratio) {
    return new Target(true, ratio, Basis.KAFKA, false, false);
  }

  static Target atMost(double ratio) {
    return new Target(false, ratio, Basis.KAFKA, false, false);
  }

  Target ofKafkaFsync() {
    return new Target(isFloor, bound, Basis.KAFKA_FSYNC, coversKafkaApi, yieldsToDisk);
  }

  Target absolute() {
    return new Target(isFloor, bound, Basis.NOTHING, coversKafkaApi, yieldsToDisk);
  }

  Target onBothApis() {
    return new Target(isFloor, bound, basis, true, yieldsToDisk);
  }

  Target orDiskLimit() {
    return new Target(isFloor, bound, basis, coversKafkaApi, true);
  }

  /** Whether it is met; empty if that takes a ratio, and there is none. */
  Optional<Boolean> judge(double median, OptionalDouble ratio, OptionalDouble diskLimit) {
    if (yieldsToDisk
        && diskLimit.isPresent()
        && median >= diskLimit.getAsDouble() * PERCENT_OF_DISK / 100) {
      return Optional.of(true);
    }
    OptionalDouble measured = basis == Basis.NOTHING ? OptionalDouble.of(median) : ratio;
    return measured.stream().mapToObj(m -> isFloor ? m >= bound : m <= bound).findAny();
  }

  @Override
  public String toString() {
    return (isFloor ? "at least " : "at most ")
        + BigDecimal.valueOf(bound).stripTrailingZeros().toPlainString()
        + (basis == Basis.NOTHING ? "" : " of " + Labels.of(basis))
        + (yieldsToDisk ? " or " + PERCENT_OF_DISK + "% of disk" : "")
        + (coversKafkaApi ? " *" : "");
  }
}
