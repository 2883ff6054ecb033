package dev.lockstep.server.listener.http.console;

import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import java.io.IOException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestClassOrder;

/** Each view and each action, on three healthy nodes. */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class ConsoleViewsTest extends InBrowser {
  @BeforeAll
  void startCluster() {
    WithConsole.browser = browser;
    WithConsole.cluster =
        new LocalCluster(3, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL)
            .withKafka(false)
            .startAll();
  }

  @AfterAll
  void stopCluster() throws IOException {
    if (WithConsole.cluster != null) {
      WithConsole.cluster.close();
    }
  }

  @Nested
  class Topics extends ConsoleTopicCases {}

  @Nested
  class Records extends ConsoleRecordCases {}

  @Nested
  class Groups extends ConsoleGroupCases {}

  @Nested
  class Page extends ConsolePageCases {}

  /** Last, since it restarts a node. */
  @Nested
  @Order(Integer.MAX_VALUE)
  class PageLimits extends ConsoleLimitCases {}
}
