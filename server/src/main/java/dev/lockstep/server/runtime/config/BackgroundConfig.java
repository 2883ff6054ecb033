package dev.lockstep.server.runtime.config;

import static dev.lockstep.server.runtime.config.Tuning.requireAtLeast;

import java.time.Duration;

/**
 * How fast a node does its background work.
 *
 * @param digestInterval how often the replicas of a partition that has changed are compared
 * @param scrubInterval how often the node starts to read back everything that it stores
 * @param scrubBytesPerSecond how fast it does so
 * @param catchUpBytesPerSecond how fast all its replicas together fetch what they lacked when their
 *     transfers began
 * @param minBacklogBytesPerSecond how far reads of backlogs may be slowed for its writers
 * @param replaceAfter how long a node may be down before spare ones take its replicas
 * @param leaderReturnDelay how long a preferred replica is in sync before it is given back the lead
 */
public record BackgroundConfig(
    Duration digestInterval,
    Duration scrubInterval,
    long scrubBytesPerSecond,
    long catchUpBytesPerSecond,
    long minBacklogBytesPerSecond,
    Duration replaceAfter,
    Duration leaderReturnDelay) {
  public static final BackgroundConfig DEFAULT =
      new BackgroundConfig(
          Duration.ofMinutes(1),
          Duration.ofHours(1),
          4 << 20,
          512 << 20,
          8 << 20,
          Duration.ofMinutes(30),
          Duration.ofSeconds(5));

  /**
   * Throws {@link IllegalArgumentException}, worded for the operator, if the values cannot work.
   */
  public BackgroundConfig {
    requireAtLeast("digest-interval", digestInterval.toMillis(), 500, "ms");
    requireAtLeast("scrub-interval", scrubInterval.toMillis(), 500, "ms");
    requireAtLeast("scrub-rate", scrubBytesPerSecond / 1024, 64, "KiB");
    requireAtLeast("catch-up-rate", catchUpBytesPerSecond / 1024, 256, "KiB");
    requireAtLeast("min-backlog-rate", minBacklogBytesPerSecond >> 20, 8, "MiB");
    requireAtLeast("replace-after", replaceAfter.toMillis(), 1000, "ms");
  }
}
