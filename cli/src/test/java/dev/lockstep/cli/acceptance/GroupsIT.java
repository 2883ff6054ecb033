package dev.lockstep.cli.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cli.fixture.ProcessCluster;
import dev.lockstep.cli.fixture.Release;
import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.cli.fixture.SharedCluster;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Groups and transactions from the command line, and the example of both. */
class GroupsIT {
  @AutoClose private static final Sandbox sandbox = new Sandbox("groups");
  private static final ProcessCluster cluster = SharedCluster.connect(sandbox);

  @Test
  void aGroupGoesOnWhereItStoppedAndCanBeReset() {
    cluster.client().admin().createTopic(NewTopic.named("letters"));
    sandbox.start("produce letters").type("a\nb\nc\n").endInput().succeeds();

    sandbox.run("consume letters --group readers --from 9").failsWith(1, "0 to 3", "--from");
    sandbox.run("consume letters --group readers --from 9 --until end").failsWith(1, "0 to 3");
    assertThat(cluster.client().admin().groups().offsets("readers")).isEmpty();

    assertThat(sandbox.run("consume letters --group readers --count 1").succeeds().stdout())
        .isEqualTo("a\n");
    assertThat(
            sandbox
                .run("group describe readers --json")
                .succeeds()
                .json()
                .at("/partitions/0/lag")
                .asLong())
        .isEqualTo(2);
    assertThat(sandbox.run("consume letters --group readers --until end").succeeds().stdout())
        .isEqualTo("b\nc\n");

    assertThat(sandbox.run("group reset readers --to beginning --dry-run").succeeds().stdout())
        .containsPattern("letters +0 +3 +0\n");
    sandbox.run("group reset readers --to 9").failsWith(1, "0 to 3", "Nothing was changed");
    assertThat(sandbox.run("group list").succeeds().stdout())
        .containsPattern("readers +0 +1 +0 +0s\n");
    sandbox.run("group reset readers --to 1h").succeeds();

    RunningCommand follower = sandbox.spawn("consume letters --group readers");
    Sandbox.await("all three letters").until(() -> follower.stdout().equals("a\nb\nc\n"));
    sandbox.run("group delete readers --yes").failsWith(1, "has members");
    follower.signal("TERM");
    follower.exitsWith(143);
    assertThat(cluster.client().admin().groups().offsets("readers").values()).containsExactly(3L);
    sandbox.run("group delete readers --yes").succeeds();
  }

  @Test
  void consumeSaysWhatItCannotShowAndChecksEveryPartition() {
    Lockstep client = cluster.client();
    client.admin().createTopic(NewTopic.named("blocked").withPartitions(2));
    byte[] key = "tea".getBytes(UTF_8);
    try (Producer plain = client.producer().build();
        TransactionalProducer job = client.producer().buildTransactional("slow-job")) {
      plain.send(ProducerRecord.of("blocked", key, new byte[0]).withPartition(0)).join();
      plain.send(ProducerRecord.of("blocked", key, null).withPartition(0)).join();
      job.begin();
      job.send(ProducerRecord.of("blocked", key, key).withPartition(0)).join();

      RunningCommand follower = sandbox.start("consume blocked --key-separator =");
      RunningCommand values = sandbox.run("consume blocked --until end").succeeds();
      assertThat(values.stdout()).isEqualTo("\n");
      assertThat(values.stderr())
          .contains("Tombstones are left out", "stops at offset 2", "slow-job");
      Sandbox.await("the transaction's name").until(() -> follower.stderr().contains("slow-job"));
      assertThat(follower.stdout()).isEqualTo("tea=\ntea\n");
      follower.kill();
    }
    RunningCommand beyond = sandbox.run("consume blocked --from 1 --count 1 --key-separator =");
    beyond.failsWith(1, "0 to 0");
    assertThat(beyond.stdout()).isEmpty();
  }

  @Test
  void anInputIsWrittenWholeOrNotAtAll() {
    cluster.client().admin().createTopic(NewTopic.named("whole"));
    String produce = "produce whole --transactional-id import";
    sandbox.start(produce + " --abort").type("aborted\n").endInput().succeeds();
    sandbox
        .start(produce + " --format jsonl")
        .type("{\"value\": \"half\"}\n{\n")
        .endInput()
        .failsWith(1, "Line 2", "aborted");
    JsonNode counts =
        sandbox.start(produce + " --json").type("kept\n").endInput().succeeds().json();

    assertThat(counts.get("transaction").asText()).isEqualTo("committed");
    assertThat(sandbox.run("consume whole --until end").succeeds().stdout()).isEqualTo("kept\n");
    assertThat(sandbox.run("consume whole --until end --isolation uncommitted").succeeds().stdout())
        .isEqualTo("aborted\nhalf\nkept\n");
  }

  @Test
  void aHangingTransactionIsFoundAndAborted() {
    cluster.client().admin().createTopic(NewTopic.named("held"));
    try (var hanging = cluster.client().producer().buildTransactional("nightly-load")) {
      hanging.begin();
      hanging.send(ProducerRecord.of("held", null, "open".getBytes(UTF_8))).join();

      assertThat(sandbox.run("transaction list").succeeds().stdout())
          .containsPattern("nightly-load +open +\\d+s +60s +1 +\\S+Z\n");
      JsonNode described =
          sandbox.run("transaction describe nightly-load --json").succeeds().json();
      assertThat(described.get("partitions"))
          .hasToString("[{\"topic\":\"held\",\"partition\":0,\"firstOffset\":0}]");
      sandbox.run("transaction abort nightly").failsWith(1, "no transactional id \"nightly\"");
      sandbox.run("transaction abort nightly-load").succeeds();
      assertThatThrownBy(hanging::commit).hasMessageContaining("aborted");
    }
  }

  @Test
  void theExampleTellerPostsEachTransferOnceThoughItIsKilled() {
    Lockstep client = cluster.client();
    client.admin().createTopic(NewTopic.named("transfers"));
    client.admin().createTopic(NewTopic.named("postings"));
    var expected = new StringBuilder();
    try (Producer customer = client.producer().build()) {
      for (int amount = 1; amount <= 5000; amount++) {
        var unused =
            customer.send(
                ProducerRecord.of("transfers", null, ("tea jam " + amount).getBytes(UTF_8)));
        expected.append("tea=-%s\njam=%s\n".formatted(amount, amount));
      }
    }

    RunningCommand first = startTeller();
    Sandbox.await("a first posting")
        .until(
            () ->
                client.admin().describeTopic("postings").partitions().get(0).endOffset().orElse(0)
                    > 0);
    first.kill();
    RunningCommand second = startTeller();
    Sandbox.await("the last transfer")
        .until(() -> client.admin().groups().offsets("tellers").containsValue(5000L));
    second.kill();

    assertThat(sandbox.run("consume postings --until end --key-separator =").succeeds().stdout())
        .isEqualTo(expected.toString());
  }

  private static RunningCommand startTeller() {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    return sandbox.spawn(
        "teller",
        List.of(
            java,
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            Release.home() + "/lib/*",
            Release.home() + "/examples/java/Teller.java",
            "teller-1",
            cluster.address("n1").toString()));
  }
}
