package dev.lockstep.server.membership;

import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.membership.ClusterWithTopic.TOPIC;
import static dev.lockstep.server.membership.ClusterWithTopic.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.RecoverResponse;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.api.v1.VerifyRequest;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A node comes back under its old identity without something that it has acknowledged. */
class ForgottenWritesTest {
  private static final int BLOCK_BYTES = 4096;

  @AutoClose private final ClusterWithTopic fixture = new ClusterWithTopic();
  private final LocalCluster cluster = fixture.cluster;
  @TempDir private Path copy;

  @Test
  void anOlderCopyOfADirectoryDoesNotVoteUntilItHasCaughtUp() throws IOException {
    fixture.withTopic(1, 3);
    takeCopyOf("n2");
    fixture.assertNothingLost();
    cluster.stop("n3");
    eventually().until(() -> !cluster.awaitLeader(TOPIC, 0).equals("n3"));
    fixture.write("paid");
    cluster.stopAll();
    restore(copy, dataOf("n2"));

    cluster.start("n2");
    cluster.start("n3");
    assertWaitsForN1();
    // It is no longer the peer that remembers.
    cluster.stop("n2");
    cluster.start("n2");
    assertWaitsForN1();

    cluster.startAll();
    fixture.assertNothingLost();
    cluster.stop("n1");
    eventually().until(() -> !cluster.awaitLeader(TOPIC, 0).equals("n1"));
  }

  @Test
  void aReplicaWhoseLastSyncBatchIsDamagedDoesNotVoteAsIfItNeverHadIt() throws IOException {
    fixture.withTopic(1, 3).assertNothingLost();
    cluster.stop("n3");
    takeCopyOf("n2");
    cluster.awaitLeader(TOPIC, 0);
    fixture.write("paid");
    cluster.stopAll();
    // As a crash would have left it: nothing after the record's sync batch, and nothing applied.
    restore(copy.resolve("state"), dataOf("n2").resolve("state"));
    Files.copy(
        copy.resolve("journal/manifest"),
        dataOf("n2").resolve("journal/manifest"),
        REPLACE_EXISTING);
    String stored = Files.readString(segmentOf("n2"), ISO_8859_1);
    int syncBatchEnd = (stored.indexOf("paid") / BLOCK_BYTES + 1) * BLOCK_BYTES;
    Files.writeString(
        segmentOf("n2"), stored.substring(0, syncBatchEnd).replace("paid", "Paid"), ISO_8859_1);

    cluster.start("n2");
    cluster.start("n3");
    assertWaitsForN1();

    cluster.startAll();
    fixture.assertNothingLost();
  }

  @Test
  void tornSyncBatchesOnEveryNodeEndByThemselvesEvenIfADiskIsLostToo() throws IOException {
    fixture.withTopic(2, 3);
    tearEveryJournal();
    cluster.startAll();
    fixture.assertNothingLost();

    tearEveryJournal();
    MoreFiles.deleteRecursively(dataOf("n3"), RecursiveDeleteOption.ALLOW_INSECURE);
    cluster.startAll();
    eventually().until(() -> fixture.isReady("n3"));
    fixture.assertNothingLost();
  }

  @Test
  void anOlderCopyOfTheOnlyReplicaWaitsForTheOperator() throws IOException {
    cluster.createTopic(TOPIC, 1, 1);
    String only = cluster.awaitLeader(TOPIC, 0);
    takeCopyOf(only);
    cluster.stop(only);
    restore(copy, dataOf(only));
    cluster.startAll();

    eventually()
        .until(() -> replicaOn(only, ReplicaStatus::getRepairBlocked).contains("no other replica"));
    assertThat(cluster.describe(TOPIC).get(0).getLeader()).isEmpty();

    RecoverResponse plan = fixture.admin().recover(RecoverRequest.getDefaultInstance());
    assertThat(plan.getLostNodesList()).isEmpty();
    assertThat(plan.getPartitionsList())
        .extracting(RecoverResponse.Partition::getSurvivor)
        .containsExactly(only);
    fixture.admin().recover(RecoverRequest.newBuilder().setPlanId(plan.getPlanId()).build());
    assertThat(cluster.awaitLeader(TOPIC, 0)).isEqualTo(only);
  }

  @Test
  void oneRecoveryAlsoRestartsThePartitionsThatAnOlderCopyHasNeverHeardOf() throws IOException {
    takeCopyOf("n2");
    fixture.withTopic(1, 3).assertNothingLost();
    cluster.createTopic("single", 3, 1);
    cluster.stop("n3");
    cluster.stop("n2");
    restore(copy, dataOf("n2"));
    cluster.start("n2");
    eventually()
        .until(
            () ->
                fixture.status().getNodes(1).getUp() && fixture.status().getController().isEmpty());

    String plan = fixture.admin().recover(RecoverRequest.getDefaultInstance()).getPlanId();
    fixture.admin().recover(RecoverRequest.newBuilder().setPlanId(plan).build());

    fixture.assertNothingLost();
    eventually()
        .until(
            () ->
                cluster.describe("single").stream().anyMatch(one -> one.getLeader().equals("n2")));
  }

  @Test
  void whereNoPeerCouldKnowTheOnlyCopyOfARecordIsStillKept() throws IOException {
    fixture.withTopic(1, 3).assertNothingLost();
    cluster.stop("n3");
    takeCopyOf("n2");
    cluster.awaitLeader(TOPIC, 0);
    fixture.write("paid");
    eventually().until(() -> replicaOn("n1", ReplicaStatus::getEndOffset) == 2);
    cluster.stopAll();
    restore(copy, dataOf("n2"));
    cluster.start("n2");
    cluster.start("n3");
    eventually().until(() -> !cluster.describe(TOPIC).get(0).getLeader().isEmpty());
    fixture.write("other");

    cluster.start("n1");

    // If both histories were written in terms of one number, only their digests differ.
    eventually()
        .until(
            () -> {
              fixture.admin().verify(VerifyRequest.newBuilder().setTopic(TOPIC).build());
              return replicaOn("n1", ReplicaStatus::getRepairBlocked).contains("would lose")
                  || replicaOn("n1", ReplicaStatus::hasLastRepair);
            });
    if (replicaOn("n1", ReplicaStatus::hasLastRepair)) {
      assertThat(Files.readString(MoreFiles.listFiles(dataOf("n1").resolve("superseded")).get(0)))
          .contains(Base64.getEncoder().encodeToString("paid".getBytes(ISO_8859_1)));
    }
  }

  @Test
  void aSecondNodeOnACopyOfADirectoryStopsAndDisturbsNobody() throws IOException {
    fixture.withTopic(1, 3);
    takeCopyOf("n2");
    fixture.assertNothingLost();
    cluster.add("clone", /* rack= */ "");
    NodeConfig ports = cluster.config("clone");
    var clone =
        new NodeConfig(
            "n2",
            copy,
            ports.listen(),
            ports.peerListen(),
            ports.http(),
            ports.advertise(),
            ports.peerAdvertise(),
            ports.seeds(),
            ports.tuning(),
            ports.rack(),
            ports.security(),
            KafkaConfig.OFF,
            ports.monitoring(),
            ports.httpHosts());

    try (var second = Node.start(clone)) {
      assertThat(second.terminated())
          .failsWithin(LocalCluster.PATIENCE)
          .withThrowableThat()
          .withMessageContaining("another running node");
      assertThat(second.ready()).isNotDone();
    }

    assertThat(cluster.node("n2").terminated()).isNotDone();
    fixture.write("second");
    fixture.assertNothingLost();
  }

  private void assertWaitsForN1() {
    eventually()
        .until(() -> replicaOn("n2", ReplicaStatus::getRepairBlocked).contains("Bring back n1"));
    assertThat(
            refusalOf(() -> cluster.log("n3").produce(batch(TOPIC, "other").build())).getOutcome())
        .isEqualTo(Outcome.OUTCOME_NOT_WRITTEN);
  }

  private <T> T replicaOn(String node, Function<ReplicaStatus, T> field) {
    return cluster.describe(TOPIC).get(0).getReplicasList().stream()
        .filter(replica -> replica.getNode().equals(node))
        .findFirst()
        .map(field)
        .orElseThrow();
  }

  private void tearEveryJournal() throws IOException {
    cluster.stopAll();
    for (String node : cluster.names()) {
      Files.write(segmentOf(node), new byte[BLOCK_BYTES], APPEND);
    }
  }

  private void takeCopyOf(String node) throws IOException {
    cluster.stop(node);
    restore(dataOf(node), copy);
    assertThat(cluster.start(node).ready()).succeedsWithin(LocalCluster.PATIENCE);
  }

  private static void restore(Path from, Path to) throws IOException {
    MoreFiles.deleteRecursively(to, RecursiveDeleteOption.ALLOW_INSECURE);
    try (Stream<Path> files = Files.walk(from)) {
      for (Path file : files.toList()) {
        Files.copy(file, to.resolve(from.relativize(file)));
      }
    }
  }

  private Path dataOf(String node) {
    return cluster.config(node).dataDirectory();
  }

  private Path segmentOf(String node) {
    return dataOf(node).resolve("journal/0000000001.segment");
  }
}
