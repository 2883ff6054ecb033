package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.HttpCalls.get;
import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import dev.lockstep.api.v1.CompactionStatus;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.DescribeTopicResponse;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.api.v1.ListGroupsResponse;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.Repair;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.api.v1.Topic;
import dev.lockstep.internal.console.ClusterOverview;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.listener.http.Endpoints;
import dev.lockstep.server.listener.http.HttpListener;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.security.OpenAccess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jsoup.nodes.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConsoleTest {
  private static final String MARKUP = "<img src=x onerror=alert(1)></script>\"&amp;";

  @TempDir Path directory;

  @Test
  void aNodeWithNoClusterSaysSoUnderAStrictPolicy() throws IOException {
    try (var cluster =
        new LocalCluster(2, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL)) {
      cluster.start("n1");
      HostAndPort http = cluster.config("n1").http();

      assertThat(get(http, "/").headers().firstValue("Content-Security-Policy").orElseThrow())
          .contains("default-src 'none'", "script-src 'self';")
          .doesNotContain("unsafe");
      assertThat(get(http, "/console.json").statusCode()).isEqualTo(503);
      assertThat(get(http, "/console.json").body()).contains("n1 is starting");
    }
  }

  @Test
  void aNodeThatIsDownShowsWithThePartitionThatWaitsForIt() throws Exception {
    var chromium = Chromium.find(directory);
    try (var cluster = LocalCluster.started(3)) {
      var topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
      String partition = topic.name() + "/0";
      String leader = topic.leader();
      String lost = topic.follower();
      cluster.stop(lost);
      topic.put("k", "v");
      topic.requestRound();
      eventually().until(() -> topic.status().getCompaction().getBlockedByCount() == 1);

      Document page = chromium.open("http://" + cluster.config(leader).http() + "/#" + partition);

      assertThat(page.select("main[hidden], #problem:not([hidden])")).isEmpty();
      assertThat(page.select("#summary li").eachText())
          .contains("2 of 3 nodes up", "0 leaderless", "1 under-replicated", "1 held");
      assertThat(page.select("#nodes tr:has(.bad)").text()).startsWith(lost + " down");
      assertThat(page.select("#holds tbody").text()).startsWith(partition + " Waits for " + lost);
      assertThat(page.select("#map .cell.behind.held").attr("title"))
          .startsWith(partition + ": led by " + leader);
      assertThat(page.select("#detail tbody tr").eachText())
          .contains(leader + " leads 1 0", lost + " no answer ? ?");
    }
  }

  @Test
  void aThousandPartitionsAreDrawnWorstFirstAndMarkupStaysText() throws Exception {
    var chromium = Chromium.find(directory);
    var console = new Console(MARKUP);
    HostAndPort http = LocalCluster.freeAddress();
    try (var access = OpenAccess.of(32 << 20, reason -> {});
        var port =
            new HttpListener(
                http,
                Optional.empty(),
                access,
                () -> true,
                () -> true,
                new Endpoints(List.of(console.pages())));
        var shown = console.show(session -> everyTrouble())) {

      Document page = chromium.open("http://" + http + "/");

      assertThat(page.select("img, body script")).isEmpty();
      assertThat(page.select("#map h3").text()).isEqualTo(MARKUP);
      assertThat(page.select("#map .cell")).hasSize(1000);
      assertThat(page.select("#map .leaderless").eachText()).containsExactly("7");
      assertThat(page.select("#map .damaged").eachText()).containsExactly("8", "9");
      assertThat(page.select("#lag tbody tr")).hasSize(50);
      assertThat(page.select("#lag tbody td:eq(2)").eachText()).startsWith("999", "998");
      assertThat(page.select("#lag p").text()).isEqualTo("And 949 more.");
      assertThat(page.select("#groups tbody td").eachText()).containsExactly(MARKUP, "2", "3", "4");
      assertThat(page.select("#holds tbody td:eq(1)").eachText()).containsExactly(MARKUP);
      assertThat(page.select("#damage tbody td:eq(2)").eachText())
          .containsExactly(
              "Outvoted. Cannot be repaired: " + MARKUP,
              MARKUP + " Being repaired.",
              "Repaired at 1970-01-02 00:00:00 UTC: " + MARKUP);
    }
  }

  /** More than a real cluster could be brought to, with text that no real name may have. */
  private static ClusterOverview everyTrouble() {
    var topic = DescribeTopicResponse.newBuilder().setTopic(Topic.newBuilder().setName(MARKUP));
    for (int number = 0; number < 1000; number++) {
      topic.addPartitions(
          PartitionStatus.newBuilder()
              .setPartition(number)
              .setLeader(MARKUP)
              .setCompaction(CompactionStatus.getDefaultInstance())
              .addReplicas(
                  ReplicaStatus.newBuilder().setNode(MARKUP).setInSync(true).setLag(number)));
    }
    topic.getPartitionsBuilder(5).getCompactionBuilder().setFailure(MARKUP);
    topic
        .getPartitionsBuilder(6)
        .getReplicasBuilder(0)
        .setLastRepair(Repair.newBuilder().setDamage(MARKUP).setMendedAtMs(86_400_000));
    topic.getPartitionsBuilder(7).clearLeader();
    topic.getPartitionsBuilder(8).getReplicasBuilder(0).setDamage(MARKUP);
    topic
        .getPartitionsBuilder(9)
        .getReplicasBuilder(0)
        .setDamage("Outvoted.")
        .setRepairBlocked(MARKUP);
    return ClusterOverview.newBuilder()
        .setCluster(
            DescribeClusterResponse.newBuilder()
                .setController(MARKUP)
                .addNodes(NodeStatus.newBuilder().setName(MARKUP).setAddress(MARKUP).setUp(true)))
        .addTopics(topic)
        .setConsumers(
            ListGroupsResponse.newBuilder()
                .addGroups(
                    GroupSummary.newBuilder()
                        .setName(MARKUP)
                        .setMembers(2)
                        .setPartitions(3)
                        .setLag(4)))
        .build();
  }
}
