package dev.lockstep.server.consensus;

import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.PlainCalls.values;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.DescribeTopicRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.server.LocalCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** One fault at a time, on three real nodes that the tests share. */
class ClusterFaultsTest {
  private static FaultyNetwork network;
  private static LocalCluster cluster;

  @BeforeAll
  static void start() {
    network = new FaultyNetwork(LocalCluster.tuning(256 << 10, 512 << 10));
    cluster = network.cluster;
  }

  @AfterEach
  void repair() {
    network.repair();
    cluster.startAll();
    eventually().until(() -> cluster.names().stream().allMatch(node -> nodesUpFor(node) == 3));
  }

  @AfterAll
  static void stop() throws IOException {
    network.close();
  }

  @Test
  void aNodeThatCannotHearTheLeaderDoesNotUnseatIt() {
    String leader = leaderOfNew("steady");
    String deaf = cluster.namesExcept(leader).get(0);
    long term = status(leader, "steady").getTerm();

    network.cut(leader, deaf);
    assertTermStays(leader, term);
    network.freeze(deaf, leader);
    assertTermStays(leader, term);

    network.repair();
    cluster.awaitInSync("steady");
    assertThat(status(leader, "steady").getTerm()).isEqualTo(term);
  }

  /** With no writes, so that the other's log is good enough to win with. */
  private static void assertTermStays(String leader, long term) {
    eventually()
        .during(Duration.ofSeconds(3))
        .pollInterval(Duration.ofMillis(200))
        .until(() -> status(leader, "steady").getTerm() == term);
  }

  @Test
  void aCutOffLeaderGivesWayAndItsUncommittedTailIsReplaced() {
    String leader = leaderOfNew("tail");
    cluster.log(leader).produce(batch("tail", "before").build());

    network.isolate(leader);
    ErrorDetail refusal =
        refusalOf(() -> cluster.log(leader).produce(batch("tail", "lost").build()));
    assertThat(refusal.getOutcome()).isIn(Outcome.OUTCOME_UNKNOWN, Outcome.OUTCOME_NOT_WRITTEN);
    cluster.log(successorOf(leader, "tail")).produce(batch("tail", "after").build());
    // To this node, the others look just as they would if they were too busy to answer.
    String advice =
        eventually()
            .until(
                () ->
                    refusalOf(() -> cluster.log(leader).produce(batch("tail", "lost").build()))
                        .getMessage(),
                message -> message.contains("needs a majority"));
    assertThat(advice).contains("Retry").doesNotContain("recover");
    assertThat(refusalOf(() -> readAll(cluster.log(leader), "tail", 0, "n4")).getRetriable())
        .as("a read of a replica that a move may have made meanwhile")
        .isTrue();

    network.repair();
    assertEveryReplicaHolds("tail", List.of("before", "after"));
  }

  @Test
  void aLeaderWhoseDiskHangsGivesWay() {
    String leader = leaderOfNew("hung");

    network.disk(leader).hold();
    ErrorDetail refusal =
        refusalOf(() -> cluster.log(leader).produce(batch("hung", "unsure").build()));
    assertThat(refusal.getOutcome()).isEqualTo(Outcome.OUTCOME_UNKNOWN);
    cluster.log(successorOf(leader, "hung")).produce(batch("hung", "after").build());

    network.repair();
    assertEveryReplicaHolds("hung", List.of("unsure", "after"));
  }

  @Test
  void anInterruptedSnapshotIsBegunAgainAndTheMetadataCatchesUpToo() throws IOException {
    String source = leaderOfNew("long");
    String behind = cluster.namesExcept(source).get(0);
    cluster.stop(behind);
    eventually()
        .ignoreExceptions()
        .until(
            () ->
                cluster
                        .log(source)
                        .registerProducer(RegisterProducerRequest.getDefaultInstance())
                        .getProducerId()
                    > 0);
    cluster
        .admin(source)
        .createTopic(
            CreateTopicRequest.newBuilder()
                .setName("missed")
                .setPartitions(1)
                .setReplicas(3)
                .build());
    List<String> written = writeUntilEveryLogIsPurged(source, cluster.namesExcept(behind));

    network.limitDownloads(behind, 1_500_000);
    cluster.start(behind);
    eventually().until(network::hasStalledDownload);
    cluster.stop(behind);
    cluster.start(behind);
    eventually().until(network::hasStalledDownload);
    cluster.stop(source);
    network.repair();

    eventually()
        .ignoreExceptions()
        .until(() -> values(readAll(cluster.log(behind), "long", 0, behind)).equals(written));
    cluster.startAll().awaitInSync("missed");
    assertEveryReplicaHolds("long", written);
  }

  /** Many times the retention, and then until a snapshot has been seen to free what came before. */
  private static List<String> writeUntilEveryLogIsPurged(String leader, List<String> nodes) {
    var written = new ArrayList<String>();
    Map<String, Path> heads = new HashMap<>();
    nodes.forEach(node -> heads.put(node, newestSegment(node)));
    eventually()
        .until(
            () -> {
              String value = written.size() + "x".repeat(written.size() % 2 == 0 ? 100 : 100_000);
              cluster.log(leader).produce(batch("long", value).build());
              written.add(value);
              return written.size() > 80 && heads.values().stream().allMatch(Files::notExists);
            });
    return written;
  }

  private static Path newestSegment(String node) {
    Path journal = cluster.config(node).dataDirectory().resolve("journal");
    return Stream.of(journal.toFile().list())
        .filter(name -> name.endsWith(".segment"))
        .max(String::compareTo)
        .map(journal::resolve)
        .orElseThrow();
  }

  private static String leaderOfNew(String topic) {
    cluster.createTopic(topic, 1, 3);
    return cluster.awaitLeader(topic, 0);
  }

  private static String successorOf(String leader, String topic) {
    List<String> others = cluster.namesExcept(leader);
    return eventually().until(() -> status(others.get(0), topic).getLeader(), others::contains);
  }

  private static PartitionStatus status(String node, String topic) {
    return cluster
        .admin(node)
        .describeTopic(DescribeTopicRequest.newBuilder().setName(topic).build())
        .getPartitions(0);
  }

  private static long nodesUpFor(String node) {
    return cluster
        .admin(node)
        .describeCluster(DescribeClusterRequest.getDefaultInstance())
        .getNodesList()
        .stream()
        .filter(NodeStatus::getUp)
        .count();
  }

  private static void assertEveryReplicaHolds(String topic, List<String> expected) {
    for (String node : cluster.names()) {
      eventually()
          .ignoreExceptions()
          .untilAsserted(
              () ->
                  assertThat(values(readAll(cluster.log(node), topic, 0, node)))
                      .isEqualTo(expected));
    }
  }
}
