package dev.lockstep.cli.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.cli.fixture.ProcessCluster;
import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Each kind of move on real processes, with a different party killed in the middle of it. */
class MembershipIT {
  private static final String TOPIC = "ledger";
  private static final int PARTITIONS = 4;
  private static final int RECORD_BYTES = 8 << 10;

  private final Sandbox sandbox = new Sandbox("membership");
  @AutoClose private final ProcessCluster cluster = new ProcessCluster(sandbox, 3);
  private final Admin admin = cluster.client().admin();
  private final List<String> written = new ArrayList<>();

  @Test
  void nothingIsLostWhoeverDiesInTheMiddleOfAMove() {
    // So that the copies for one node take a few seconds.
    sandbox.setVariable("LOCKSTEP_CATCH_UP_RATE", "256KiB");
    cluster.startAll();
    admin.createTopic(NewTopic.named(TOPIC).withPartitions(PARTITIONS));
    write(24);

    cluster.launch("n4");
    crashInAMoveTo("n4", () -> List.of("n4"));
    awaitReplicas(3, 3, 3, 3);

    sandbox.run("cluster decommission n4 --no-wait").succeeds();
    crashInAMoveTo("n1", () -> List.of(admin.describeCluster().controller().orElseThrow()));
    cluster.node("n4").failsWith(1, "removed from its cluster");
    awaitReplicas(4, 4, 4);

    cluster.wipe("n2");
    cluster.launch("n2");
    crashInAMoveTo("n2", cluster::names);
    awaitReplicas(4, 4, 4);

    cluster.node("n3").kill();
    write(1);
    sandbox.run("cluster evict n3").failsWith(1, "one replica fewer: 4", "--yes");
    sandbox.run("cluster evict n3 --yes").succeeds();
    awaitReplicas(4, 4, 0);
    cluster.launch("n3");
    crashInAMoveTo("n3", () -> List.of(cluster.leaderOf(TOPIC, 0)));
    awaitReplicas(4, 4, 4);

    cluster.wipe("n1");
    cluster.wipe("n2");
    cluster.launch("n1");
    cluster.launch("n2");
    sandbox
        .run("cluster recover")
        .failsWith(1, "offsets from " + written.size(), "n1, n2", "--yes");
    sandbox.run("cluster recover --yes").succeeds();
    awaitReplicas(4, 4, 4);

    sandbox.run("verify").succeeds();
    for (String node : cluster.names()) {
      assertThat(
              sandbox
                  .run("consume ledger --until end --replica " + node)
                  .succeeds()
                  .stdout()
                  .lines()
                  .map(line -> line.replace("x", "")))
          .containsExactlyInAnyOrderElementsOf(
              Collections.nCopies(PARTITIONS, written).stream().flatMap(List::stream).toList());
    }
  }

  private void crashInAMoveTo(String receiver, Supplier<List<String>> victims) {
    Sandbox.await("a move to " + receiver)
        .until(
            () ->
                admin.describeCluster().moves().stream()
                    .anyMatch(move -> move.to().contains(receiver)));
    List<String> killed = victims.get();
    killed.forEach(node -> cluster.node(node).kill());
    killed.forEach(cluster::launch);
    write(1);
  }

  private void awaitReplicas(Integer... counts) {
    Sandbox.await("the moves to end")
        .untilAsserted(
            () -> {
              ClusterStatus status = admin.describeCluster();
              assertThat(status.nodes())
                  .extracting(ClusterStatus.Node::replicas)
                  .containsExactly(counts);
              assertThat(status.moves()).isEmpty();
            });
    write(1);
    cluster.awaitInSync(TOPIC);
  }

  /** So many records to every partition, and to every replica that is up. */
  private void write(int count) {
    var sent = new ArrayList<CompletableFuture<Acknowledgement>>();
    try (Producer producer = cluster.client().producer().maxBatchBytes(RECORD_BYTES).build()) {
      for (int i = 0; i < count; i++) {
        written.add(Integer.toString(written.size()));
        byte[] value = (written.size() - 1 + "x".repeat(RECORD_BYTES)).getBytes(UTF_8);
        for (int partition = 0; partition < PARTITIONS; partition++) {
          sent.add(producer.send(ProducerRecord.of(TOPIC, null, value).withPartition(partition)));
        }
      }
    }
    sent.forEach(CompletableFuture::join);
  }
}
