package dev.lockstep.lab.system;

/** A system with the settings under which it is measured. */
public enum Contender {
  LOCKSTEP("lockstep"),
  /** Kafka, with every write flushed as Lockstep's are. */
  KAFKA_FSYNC("kafka-fsync"),
  /** Kafka as it is usually run: acknowledged from the page cache. */
  KAFKA("kafka");

  private final String label;

  Contender(String label) {
    this.label = label;
  }

  /** The two Kafkas differ in one topic setting, so they can share brokers. */
  public boolean isKafka() {
    return this != LOCKSTEP;
  }

  @Override
  public String toString() {
    return label;
  }
}
