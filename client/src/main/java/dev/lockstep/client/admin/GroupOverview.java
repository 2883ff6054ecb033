package dev.lockstep.client.admin;

/**
 * A consumer group at a glance.
 *
 * @param partitions how many it reads, or has an offset in
 * @param lag the sum of their lags, as far as those are known
 */
public record GroupOverview(String name, int members, int partitions, long lag) {}
