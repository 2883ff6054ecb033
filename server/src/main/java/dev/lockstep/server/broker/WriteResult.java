package dev.lockstep.server.broker;

/**
 * Where a batch was stored.
 *
 * @param baseOffset -1 for a retry of Kafka's protocol whose place the partition has forgotten
 * @param duplicate whether it was a retry of a batch that is stored already
 */
public record WriteResult(int partition, long baseOffset, long appendTimeMs, boolean duplicate) {}
