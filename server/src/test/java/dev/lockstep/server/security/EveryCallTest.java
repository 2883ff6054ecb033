package dev.lockstep.server.security;

import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestClassOrder;

/** Walks every call that the node's reflection lists, and every page that it serves. */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class EveryCallTest {
  @BeforeAll
  static void startNode() throws IOException {
    WithEveryCall.start();
  }

  @AfterAll
  static void stopNode() throws IOException {
    WithEveryCall.cluster.close();
  }

  @Nested
  class Credentials extends CredentialsOfEveryCallCases {}

  /** Last, since its administrator's calls change what the others count on. */
  @Nested
  @Order(Integer.MAX_VALUE)
  class Rights extends RightsOfEveryCallCases {}
}
