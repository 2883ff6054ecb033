package dev.lockstep.server.listener.kafka;

import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestClassOrder;

/** Kafka's batches in the one log that both protocols share. The cases share one cluster. */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class KafkaRecordsTest extends OnKafkaCluster {
  @Nested
  class StoredBatches extends StoredBatchCases {}

  @Nested
  class OlderProducers extends OlderProducerCases {}

  /** Last, since the others count on a cluster that is settled. */
  @Nested
  @Order(Integer.MAX_VALUE)
  class Fetches extends FetchCases {}
}
