package dev.lockstep.server.replica.repair;

import static dev.lockstep.server.listener.http.console.Browser.rowsOf;

import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.listener.http.console.Activity;
import dev.lockstep.server.listener.http.console.InBrowser;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class DamageInConsoleTest extends InBrowser {
  @Test
  void aRepairIsShownAndSoIsDamageThatCannotBeRepaired() throws IOException {
    try (var cluster = LocalCluster.started(3)) {
      var activity = new Activity(cluster);
      cluster.createTopic("copied", 1, 3);
      activity.write("copied", 0, "true", 1);
      cluster.awaitInSync("copied");
      forge(cluster, "n3");

      // The scrubber finds it soon after the start.
      browser.open(cluster, "n1", "");
      browser.rows("Repairs", rows -> rows.singleElement().asString().startsWith("copied/0 n3"));

      cluster.createTopic("single", 1, 1);
      activity.write("single", 0, "true", 1);
      String holder = cluster.awaitLeader("single", 0);
      forge(cluster, holder);

      browser.open(cluster, "n1", "");
      browser.shows(
          rowsOf("Partitions that need attention"),
          "single/0 damaged",
          "It cannot be repaired yet");
      browser.review("damage");
      browser.click("single/0");
      browser.shows(".panel[open]", "do not match the digest");
      browser.click("Verify");
      browser.shows(".action[open]", "reads all its bytes");
      browser.click("Verify");
      browser.shows(".action tbody", "0 " + holder + " damaged");
    }
  }

  /** The first record of the topic that was created last. */
  private static void forge(LocalCluster cluster, String node) throws IOException {
    cluster.stop(node);
    new Tampering(cluster.config(node)).forge(0, "false", /* withDigests= */ false);
    cluster.startAll();
  }
}
