package dev.lockstep.lab.driver;

import java.time.Duration;

/** What a producer is tuned for. Each system gets the settings that serve it best for that. */
public enum ProducerProfile {
  /** Nothing: the client as it comes. */
  DEFAULTS,
  THROUGHPUT,
  LATENCY,
  ONE_IN_FLIGHT,
  FAILOVER,
  TRANSACTIONS,
  /** One small record for each of thousands of partitions, which may take minutes to get ready. */
  MANY_PARTITIONS;

  /** How long a record of {@link #MANY_PARTITIONS} may take. */
  public static final Duration LONG_DELIVERY = Duration.ofMinutes(5);
}
