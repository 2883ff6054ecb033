package dev.lockstep.client.producer;

/** How many replicas must have fsynced a record before it is acknowledged. */
public enum Acks {
  /** A quorum: more than half. */
  MAJORITY,
  /** Every one. While a replica is down, records still commit but fail with an unknown outcome. */
  ALL
}
