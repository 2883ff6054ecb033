package dev.lockstep.client.admin;

import java.time.Instant;

/**
 * Damage that a replica had, and has no more. A node remembers the last of each replica until it
 * next opens its data.
 *
 * @param damage what was wrong, for people
 */
public record Repair(String damage, Instant mendedAt) {}
