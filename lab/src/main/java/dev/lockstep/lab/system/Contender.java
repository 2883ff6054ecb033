package dev.lockstep.lab.system;

/** A system with the settings under which it is measured. */
public enum Contender {
  LOCKSTEP("lockstep"),
  /** With TLS, a token and access rules. It runs only when asked for. */
  LOCKSTEP_TLS("lockstep-tls"),
  /** Kafka, with every write flushed as Lockstep's are. */
  KAFKA_FSYNC("kafka-fsync"),
  /** Kafka as it is usually run: acknowledged from the page cache. */
  KAFKA("kafka");

  private final String label;

  Contender(String label) {
    this.label = label;
  }

  public boolean isKafka() {
    return this == KAFKA || this == KAFKA_FSYNC;
  }

  /**
   * Whose cluster it runs on. The two Kafkas differ in one topic setting, so they share brokers.
   */
  public Contender host() {
    return isKafka() ? KAFKA : this;
  }

  @Override
  public String toString() {
    return label;
  }
}
