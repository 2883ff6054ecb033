package dev.lockstep.lab.driver;

/** What a producer is tuned for. Each system gets the settings that serve it best for that. */
public enum ProducerProfile {
  /** Nothing: the client as it comes. */
  DEFAULTS,
  THROUGHPUT,
  LATENCY,
  ONE_IN_FLIGHT,
  FAILOVER,
  TRANSACTIONS
}
