package dev.lockstep.server.broker;

import dev.lockstep.api.v1.Position;

/**
 * One read of one partition.
 *
 * @param maxWaitMs how long to wait for a record
 * @param replica the node whose replica is read; empty for the leader's
 * @param cutId the backup's cut that is read; empty for the log as it is
 */
public record Fetch(
    Position position, ReadOptions options, int maxWaitMs, String replica, String cutId) {}
