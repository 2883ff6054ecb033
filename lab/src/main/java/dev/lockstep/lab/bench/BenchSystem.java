package dev.lockstep.lab.bench;

import dev.lockstep.lab.driver.kafka.KafkaSettings;
import dev.lockstep.lab.support.Labels;
import java.util.Map;

/** A system with the settings under which it is measured. */
public enum BenchSystem {
  LOCKSTEP,
  /** With TLS, a token and access rules. It runs only when asked for. */
  LOCKSTEP_TLS,
  /** Through Kafka's protocol, by the client code that drives Kafka. */
  LOCKSTEP_KAFKA,
  /** Kafka, with every write flushed as Lockstep's are. */
  KAFKA_FSYNC,
  /** Kafka as it is usually run: acknowledged from the page cache. */
  KAFKA;

  Map<String, String> topicSettings() {
    return this == KAFKA_FSYNC ? KafkaSettings.FSYNC : Map.of();
  }

  /** Whether the servers are Kafka's. */
  public boolean isKafka() {
    return this == KAFKA || this == KAFKA_FSYNC;
  }

  /**
   * Whose cluster it runs on. The two Kafkas differ in one topic setting, so they share brokers.
   */
  public BenchSystem host() {
    return isKafka() ? KAFKA : this;
  }

  @Override
  public String toString() {
    return Labels.of(this);
  }
}
