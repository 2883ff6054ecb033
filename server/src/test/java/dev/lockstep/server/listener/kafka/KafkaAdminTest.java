package dev.lockstep.server.listener.kafka;

import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestClassOrder;

/** Administration through Kafka's own admin client. The kinds of request share one cluster. */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class KafkaAdminTest extends OnKafkaCluster {
  @Nested
  class Topics extends TopicAdminCases {}

  @Nested
  class Coordinators extends CoordinatorAdminCases {}

  @Nested
  class Reassignments extends ReassignmentAdminCases {}

  @Nested
  class Acls extends AclAdminCases {}

  @Nested
  class RepeatedNames extends RepeatedNameAdminCases {}

  /** Last, since the others count on a cluster that is settled. */
  @Nested
  @Order(Integer.MAX_VALUE)
  class StaleNode extends StaleNodeAdminCases {}
}
