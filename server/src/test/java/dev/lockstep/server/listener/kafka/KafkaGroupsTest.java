package dev.lockstep.server.listener.kafka;

import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestClassOrder;

/**
 * Groups of Kafka's Java consumers. The cases share one cluster, and each test's group is named
 * after its topic.
 */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class KafkaGroupsTest extends OnKafkaCluster {
  @Nested
  class Rebalances extends RebalanceCases {}

  @Nested
  class CommittedOffsets extends CommittedOffsetCases {}

  @Nested
  class MissedDeletes extends MissedDeleteCases {}

  /** Last, since the others count on a cluster that is settled. */
  @Nested
  @Order(Integer.MAX_VALUE)
  class CoordinatorFailover extends CoordinatorFailoverCases {}
}
