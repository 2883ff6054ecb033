package dev.lockstep.server.broker;

/**
 * Where a batch was stored.
 *
 * @param duplicate whether it was a retry of a batch that is stored already
 */
public record WriteResult(int partition, long baseOffset, long appendTimeMs, boolean duplicate) {}
