package dev.lockstep.client.admin;

import java.util.OptionalLong;

/**
 * A consumer group at a glance.
 *
 * @param partitions how many its topics have
 * @param lag the sum of their lags, as far as those are known; see {@link #totalLag}
 * @param unknownLags how many of them have a lag that is unknown
 */
public record GroupOverview(String name, int members, int partitions, long lag, int unknownLags) {
  /** A group whose lags are all known. */
  public GroupOverview(String name, int members, int partitions, long lag) {
    this(name, members, partitions, lag, 0);
  }

  /** The group's lag; empty if that of any partition is unknown. */
  public OptionalLong totalLag() {
    return unknownLags == 0 ? OptionalLong.of(lag) : OptionalLong.empty();
  }
}
