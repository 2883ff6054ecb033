package dev.lockstep.server.coordinator;

import dev.lockstep.server.OnThreeNodes;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestClassOrder;

/** Consumer groups through the Java client. The cases share one cluster. */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class GroupsTest extends OnThreeNodes {
  @Nested
  class Membership extends GroupMembershipCases {}

  @Nested
  class Commits extends GroupCommitCases {}

  @Nested
  class Pauses extends GroupPauseCases {}

  @Nested
  class Administration extends GroupAdminCases {}

  /** Last, since the others count on a cluster that is settled. */
  @Nested
  @Order(Integer.MAX_VALUE)
  class Failover extends GroupFailoverCases {}
}
