package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.LocalCluster.NEVER;
import static dev.lockstep.server.PlainCalls.record;
import static dev.lockstep.server.listener.http.console.Browser.rowsOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.EvictNodeRequest;
import dev.lockstep.api.v1.MovePartitionRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** What an engineer on call sees of a cluster that is in trouble, or large. */
class ConsoleTroubleTest extends InBrowser {
  private static final String ATTENTION = "Partitions that need attention";

  /** So that a copy of {@link #writeMinutesOfCopying} is still under way when the page is read. */
  private static final long SLOWEST_CATCH_UP_BYTES = 256 << 10;

  @Test
  void oneOfFiveNodesIsDownAndHoldsACompaction() throws IOException {
    try (var cluster = LocalCluster.started(5)) {
      var topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
      String leader = topic.leader();
      String lost =
          topic.status().getReplicasList().stream()
              .map(ReplicaStatus::getNode)
              .filter(node -> !node.equals(leader))
              .findAny()
              .orElseThrow();
      cluster.stop(lost);
      eventually().ignoreExceptions().until(() -> topic.put("k", "v") >= 0);
      topic.requestRound();

      browser.open(cluster, leader, "");

      browser.shows(
          ".tiles", "Nodes up 4 of 5", "Leaderless 0 Under-replicated 1 Compaction held 1");
      browser.shows(rowsOf("Nodes"), lost + " no answer", "lockstep cluster evict " + lost);
      browser.shows(
          rowsOf(ATTENTION), topic.name() + "/0 compaction held", "has waited for " + lost);
      browser.shows("section[aria-label='Last hour']", "Without the share of " + lost);
      browser.review("node-down");
      browser.click(topic.name() + "/0");
      browser.shows(".panel tbody", leader + " leads", lost + " no answer unknown unknown");
    }
  }

  @Test
  void anEvictedNodeAndItsPartitionsAreMarked() throws IOException {
    try (var cluster = LocalCluster.started(3)) {
      cluster.createTopic("orders", 2, 3);
      cluster.stop("n3");
      var evict = EvictNodeRequest.newBuilder().setNode("n3").build();
      eventually().ignoreExceptions().until(() -> cluster.admin("n1").evictNode(evict) != null);

      browser.open(cluster, "n1", "");

      browser.shows(rowsOf("Nodes"), "n3 evicted");
      browser.rows(
          ATTENTION, rows -> rows.hasSize(2).allMatch(row -> row.contains("2 of 3 replicas")));
      browser.review("evicted");
    }
  }

  @Test
  void aSurvivorSaysWhatItDoesNotKnowAndADeadNodesPageIsMarkedAsOld() throws IOException {
    try (var cluster = LocalCluster.started(3)) {
      var activity = new Activity(cluster);
      cluster.createTopic("orders", 1, 3);
      activity.write("orders", 0, "r", 5);
      activity.commit("billing", "orders", 2);
      browser.open(cluster, "n1", "");
      browser.shows(".tiles", "Nodes up 3 of 3");

      cluster.stop("n2");
      cluster.stop("n3");

      browser.shows("[role=alert]", "knows no controller", "may be out of date");
      browser.shows(".tiles", "Nodes up 1 of 3", "Size unknown Leaderless 1", "Damaged unknown");
      browser.review("survivor");
      browser.click("Groups");
      browser.shows("main", "Which groups there are is unknown");
      browser.click("Transactions");
      browser.shows("main", "Which transactions are open is unknown");
      browser.go("#/topics/orders/records");
      browser.shows("search-results", "Partition 0: It has no leader");
      browser.click("Overview");
      browser.rows(
          "Partitions",
          rows ->
              rows.singleElement()
                  .asString()
                  .contains("no leader")
                  .endsWith("unknown unknown unknown"));

      cluster.stop("n1");
      browser.shows("[role=alert]", "This node does not answer", "may no longer be true");
      browser.shows(".stale h1", "orders");
    }
  }

  @Test
  void aNodeWithANewDiskIsCountedOnceAndShownRefilling() throws IOException {
    try (var cluster = slowToCopy(3)) {
      writeMinutesOfCopying(cluster, 3);
      cluster.wipe("n3");
      var unused = cluster.start("n3");

      browser.open(cluster, "n1", "");

      browser.rows("Nodes", rows -> rows.hasSize(3).last().asString().startsWith("n3 refilling"));
      browser.shows(".tiles", "Nodes up 3 of 3");
      browser.rows(
          "Moves",
          rows ->
              rows.singleElement()
                  .asString()
                  .containsPattern("large/0 .* [1-9].*B of [0-9.]+ MiB"));
      browser.review("refilling");
    }
  }

  @Test
  void aMoveShowsItsProgressAndIsCancelled() throws IOException {
    try (var cluster = slowToCopy(2)) {
      writeMinutesOfCopying(cluster, 1);
      String from = cluster.awaitLeader("large", 0);
      String to = cluster.namesExcept(from).get(0);
      var unused =
          cluster
              .admin(from)
              .movePartition(
                  MovePartitionRequest.newBuilder().setTopic("large").addNodes(to).build());

      browser.open(cluster, to, "");
      browser.shows(rowsOf("Moves"), "large/0 %s %s Requested".formatted(from, to), "of 40 MiB");
      browser.review("move");
      browser.click("Cancel move");
      browser.confirm("Stop the move", "Cancelled");

      browser.lacks(rowsOf("Moves"));
      assertThat(cluster.describe("large").get(0).getReplicasList())
          .map(ReplicaStatus::getNode)
          .containsExactly(from);
    }
  }

  @Test
  void thousandsOfPartitionsArePagedAndAnyOfThemHasALink() throws IOException {
    try (var cluster = LocalCluster.started(1)) {
      cluster.createTopic("wide", 2000, 1);
      new Activity(cluster).write("wide", 1777, "found", 1);

      browser.open(cluster, "n1", "#/topics/wide");

      browser.shows(".pager", "1–50 of 2,000");
      assertThat(browser.texts(rowsOf("Partitions"))).hasSize(50);
      assertThat(browser.texts(".map .good")).hasSize(500);
      browser.review("thousands");
      browser.click("Last");
      browser.rows("Partitions", rows -> rows.last().asString().startsWith("1999 healthy"));
      browser.click("Size");
      browser.rows("Partitions", rows -> rows.first().asString().startsWith("1777 healthy"));
      browser.click("Records");
      browser.rows("Records", rows -> rows.singleElement().asString().contains("1777", "found0"));
    }
  }

  private static LocalCluster slowToCopy(int size) {
    BackgroundConfig usual = LocalCluster.healing(NEVER, NEVER);
    var slow =
        new BackgroundConfig(
            usual.digestInterval(),
            usual.scrubInterval(),
            usual.scrubBytesPerSecond(),
            SLOWEST_CATCH_UP_BYTES,
            usual.minBacklogBytesPerSecond(),
            NEVER,
            NEVER);
    return new LocalCluster(
            size, LocalCluster.tuning(256 << 20, 1 << 30, slow), name -> Platform.REAL)
        .startAll();
  }

  private static void writeMinutesOfCopying(LocalCluster cluster, int replicas) {
    cluster.createTopic("large", 1, replicas);
    Record mebibyte = record("x".repeat(1 << 20));
    for (int written = 0; written < 40; written++) {
      new Activity(cluster).write("large", 0, mebibyte);
    }
    cluster.awaitInSync("large");
  }
}
