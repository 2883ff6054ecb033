package dev.lockstep.server.replica.repair;

import static dev.lockstep.server.LocalCluster.NEVER;
import static dev.lockstep.server.listener.http.console.Browser.rowsOf;

import dev.lockstep.api.v1.VerifyRequest;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.listener.http.console.Activity;
import dev.lockstep.server.listener.http.console.InBrowser;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.runtime.config.Tuning;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class DamageInConsoleTest extends InBrowser {
  @Test
  void verifyingFindsDamageAndTheClusterShowsWhatBecomesOfIt() throws IOException {
    // Nothing but the console may find the damage.
    var quiet = new BackgroundConfig(NEVER, NEVER, 1 << 30, 1 << 30, NEVER, NEVER);
    Tuning tuning = LocalCluster.tuning(256 << 20, 1 << 30, quiet);
    try (var cluster = new LocalCluster(3, tuning, name -> Platform.REAL).startAll()) {
      var activity = new Activity(cluster);
      cluster.createTopic("copied", 1, 3);
      activity.write("copied", 0, "true", 1);
      cluster.awaitInSync("copied");
      forge(cluster, "n3");
      cluster.awaitInSync("copied");

      browser.open(cluster, "n1", "#/topics/copied");
      browser.click("Verify");
      browser.click("Verify");
      browser.shows(".action tbody", "0 n3 damaged");
      browser.click("Close");
      browser.click("Cluster");
      browser.rows("Repairs", rows -> rows.singleElement().asString().startsWith("copied/0 n3"));

      cluster.createTopic("single", 1, 1);
      activity.write("single", 0, "true", 1);
      forge(cluster, cluster.awaitLeader("single", 0));
      cluster.awaitInSync("single");
      var unused =
          cluster.admin("n1").verify(VerifyRequest.newBuilder().setTopic("single").build());
      browser.shows(
          rowsOf("Partitions that need attention"),
          "single/0 damaged",
          "It cannot be repaired yet");
      browser.review("damage");
    }
  }

  /** The first record of the topic that was created last. */
  private static void forge(LocalCluster cluster, String node) throws IOException {
    cluster.stop(node);
    new Tampering(cluster.config(node)).forge(0, "false", /* withDigests= */ false);
    cluster.startAll();
  }
}
