package dev.lockstep.server.node.metrics;

import static dev.lockstep.server.HttpCalls.scrape;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.ListGroupsRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.consensus.HeldDisk;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.transport.Network;
import java.io.IOException;
import java.time.InstantSource;
import org.junit.jupiter.api.Test;

/** A scrape matters most when nothing else works. */
class ScrapeInTroubleTest {
  private final HeldDisk disk = new HeldDisk();
  private final Platform platform = new Platform(disk, Network.REAL, InstantSource.system());

  @Test
  void aNodeAnswersBeforeItHasAClusterWhileItsDiskHangsAndWithNoMajority() throws IOException {
    try (var cluster =
        new LocalCluster(
            2,
            LocalCluster.tuning(256 << 20, 1 << 30),
            name -> name.equals("n1") ? platform : Platform.REAL)) {
      cluster.start("n1");
      assertThat(scrape(cluster, "n1"))
          .containsEntry("lockstep_node{node=n1}", 1.0)
          .containsEntry("lockstep_ready", 0.0)
          .containsEntry("lockstep_produced_records_total", 0.0)
          .doesNotContainKey("lockstep_leaderless_partitions");

      cluster.startAll().createTopic("orders", 3, 2);
      eventually().untilAsserted(() -> assertLeaderless(cluster, 0, /* controller= */ true));
      assertThat(scrape(cluster, "n1")).containsEntry("lockstep_ready", 1.0);

      disk.hold();
      try {
        var unused =
            LogGrpc.newFutureStub(cluster.channel("n1")).produce(batch("orders", "x").build());
        eventually().until(() -> scrape(cluster, "n1").get("lockstep_journal_stall_seconds") > 0.2);
      } finally {
        disk.release();
      }

      cluster.stop("n2");
      eventually().untilAsserted(() -> assertLeaderless(cluster, 3, /* controller= */ false));
      // A node that was heard from moments ago is no reason to give up records.
      assertThat(
              refusalOf(() -> cluster.log("n1").produce(batch("orders", "y").build())).getMessage())
          .contains("cannot reach n2")
          .doesNotContain("recover");
      // It knows of no group, but cannot be sure that there is none.
      var groups = GroupsGrpc.newBlockingStub(cluster.channel("n1"));
      assertThat(
              refusalOf(() -> groups.listGroups(ListGroupsRequest.getDefaultInstance()))
                  .getReason())
          .isEqualTo(Reason.REASON_NO_LEADER);
    }
  }

  private static void assertLeaderless(LocalCluster cluster, int partitions, boolean controller) {
    assertThat(scrape(cluster, "n1"))
        .containsEntry("lockstep_partitions", 3.0)
        .containsEntry("lockstep_leaderless_partitions", (double) partitions)
        .containsEntry("lockstep_controller_known", controller ? 1.0 : 0.0);
  }
}
