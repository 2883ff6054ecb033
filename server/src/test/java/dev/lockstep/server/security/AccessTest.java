package dev.lockstep.server.security;

import dev.lockstep.server.runtime.config.CallerLimits;
import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestClassOrder;

/** Rights, tokens and quotas. The cases share one cluster. */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class AccessTest {
  @BeforeAll
  static void startCluster() {
    WithSecureCluster.cluster = new SecureCluster(3, CallerLimits.DEFAULT);
  }

  @AfterAll
  static void stopCluster() throws IOException {
    WithSecureCluster.cluster.close();
  }

  @Nested
  class Rights extends RightsCases {}

  @Nested
  class Revocation extends RevocationCases {}

  @Nested
  class Jwts extends JwtCases {}

  @Nested
  class Quotas extends QuotaCases {}

  /** Last, since the others count on a cluster that is settled. */
  @Nested
  @Order(Integer.MAX_VALUE)
  class StoredRules extends StoredRulesCases {}
}
