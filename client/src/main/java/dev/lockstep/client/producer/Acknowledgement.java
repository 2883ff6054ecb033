package dev.lockstep.client.producer;

/** A record is durable, at this offset of this partition. */
public record Acknowledgement(int partition, long offset) {}
