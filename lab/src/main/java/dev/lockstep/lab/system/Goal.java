package dev.lockstep.lab.system;

/** What a producer is tuned for. Each system gets the settings that serve it best for that. */
public enum Goal {
  THROUGHPUT,
  LATENCY,
  ONE_IN_FLIGHT,
  FAILOVER,
  TRANSACTIONS
}
