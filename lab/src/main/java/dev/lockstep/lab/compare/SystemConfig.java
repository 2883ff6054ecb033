package dev.lockstep.lab.compare;

import com.google.common.collect.ImmutableMap;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.lab.driver.PartitionDriver;
import dev.lockstep.lab.driver.kafka.KafkaPartition;
import dev.lockstep.lab.driver.kafka.KafkaSettings;
import dev.lockstep.lab.driver.lockstep.LockstepKafkaPartition;
import dev.lockstep.lab.driver.lockstep.LockstepPartition;
import dev.lockstep.lab.host.Testbed;
import dev.lockstep.lab.support.Labels;
import java.util.Map;
import java.util.TreeMap;

/** A system with the settings that decide what it keeps. */
public enum SystemConfig {
  LOCKSTEP("A majority has fsynced the record"),
  LOCKSTEP_ACKS_ALL("Every replica has fsynced it"),
  LOCKSTEP_KAFKA("A majority has fsynced it, and tells Kafka's own client"),
  KAFKA("Every member of the ISR, and at least two, has it in memory"),
  KAFKA_FSYNC("Every member of the ISR, and at least two, has fsynced it"),
  KAFKA_ACKS_1("The leader has it in memory"),
  KAFKA_ACKS_0("The client has written it to its socket"),
  KAFKA_MIN_ISR_1("Every member of the ISR, if only one, has it in memory"),
  KAFKA_UNCLEAN("As kafka-min-isr-1, and a replica outside the ISR may be elected");

  private final String rule;

  SystemConfig(String rule) {
    this.rule = rule;
  }

  /** When a record is acknowledged. */
  public String rule() {
    return rule;
  }

  /** Whether the servers are Kafka's. */
  public boolean isKafka() {
    return this != LOCKSTEP && this != LOCKSTEP_ACKS_ALL && this != LOCKSTEP_KAFKA;
  }

  /** The broker settings are a scenario's own, and mean nothing to Lockstep. */
  public PartitionDriver launch(Testbed testbed, Map<String, String> brokerSettings) {
    if (this == LOCKSTEP_KAFKA) {
      return new LockstepKafkaPartition(testbed, producerSettings());
    }
    return isKafka()
        ? new KafkaPartition(testbed, brokerSettings, topicSettings(), producerSettings())
        : new LockstepPartition(testbed, acks());
  }

  /** All that differs from the system's defaults. */
  public String changes() {
    if (this == LOCKSTEP_KAFKA) {
      return "Nodes: kafka-listen, and a rack each. Producer: %s."
          .formatted(KafkaSettings.join(producerSettings()));
    } else if (!isKafka()) {
      return "Producer: %slinger=%s ms, as is Kafka's default."
          .formatted(acks() == Acks.ALL ? "acks=all, " : "", LockstepPartition.LINGER.toMillis());
    }
    return "Brokers: %s. %sProducer: %s."
        .formatted(
            KafkaSettings.join(KafkaPartition.BROKER),
            topicSettings().isEmpty() ? "" : "Topic: " + KafkaSettings.join(topicSettings()) + ". ",
            KafkaSettings.join(producerSettings()));
  }

  private Acks acks() {
    return this == LOCKSTEP_ACKS_ALL ? Acks.ALL : Acks.MAJORITY;
  }

  private Map<String, String> topicSettings() {
    return switch (this) {
      case KAFKA_FSYNC -> KafkaSettings.FSYNC;
      case KAFKA_MIN_ISR_1 -> ImmutableMap.of("min.insync.replicas", "1");
      case KAFKA_UNCLEAN ->
          ImmutableMap.of("min.insync.replicas", "1", "unclean.leader.election.enable", "true");
      default -> Map.of();
    };
  }

  private Map<String, String> producerSettings() {
    var settings = new TreeMap<String, String>();
    // With the default, the producer would wait 30 s on a frozen leader long since replaced.
    settings.put("request.timeout.ms", "2000");
    // As long as Lockstep's producer keeps trying by default.
    settings.put("delivery.timeout.ms", "30000");
    if (this == KAFKA_ACKS_0 || this == KAFKA_ACKS_1) {
      settings.put("acks", this == KAFKA_ACKS_0 ? "0" : "1");
      settings.put("enable.idempotence", "false");
    }
    return settings;
  }

  @Override
  public String toString() {
    return Labels.of(this);
  }
}
