package dev.lockstep.client.admin;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A consumer group at a glance.
 *
 * @param partitions how many it has an offset in, or is to read
 * @param lag the sum of their lags, as far as those are known; see {@link #totalLag}
 * @param unknownLags how many of them have a lag that is unknown
 * @param timeLag the highest of their lags in time; empty if any is unknown
 */
public record GroupOverview(
    String name,
    int members,
    int partitions,
    long lag,
    int unknownLags,
    Optional<Duration> timeLag) {
  /** A group whose lags are all known in records, but not in time. */
  public GroupOverview(String name, int members, int partitions, long lag) {
    this(name, members, partitions, lag, 0, Optional.empty());
  }

  /** The group's lag; empty if that of any partition is unknown. */
  public OptionalLong totalLag() {
    return unknownLags == 0 ? OptionalLong.of(lag) : OptionalLong.empty();
  }
}
