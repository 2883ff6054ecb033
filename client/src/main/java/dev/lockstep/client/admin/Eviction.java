package dev.lockstep.client.admin;

/**
 * What becomes of the partitions that have a replica on an evicted node, by number.
 *
 * @param replaced a spare node gets a copy
 * @param reduced they go on with one replica fewer
 * @param unchanged they would be left with fewer than two, or have no leader
 */
public record Eviction(int replaced, int reduced, int unchanged) {}
