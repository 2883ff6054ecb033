package dev.lockstep.cli.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cli.fixture.ProcessCluster;
import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.consumer.Bookmark;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.records.TopicPartition;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What an acknowledgement is worth when processes die. */
class FailoverIT {
  private static final int PARTITIONS = 3;

  private static final Sandbox sandbox = new Sandbox("failover");
  @AutoClose private static final ProcessCluster cluster = new ProcessCluster(sandbox, 3);

  @BeforeAll
  static void startCluster() {
    // Small enough that restarts begin from snapshots, and that a follower falls behind the log.
    sandbox.setVariable("LOCKSTEP_SNAPSHOT_INTERVAL", "1MiB");
    sandbox.setVariable("LOCKSTEP_RAFT_LOG_RETENTION", "512KiB");
    cluster.startAll();
  }

  @Test
  void everyAcknowledgedRecordIsThereOnceInOrderAtItsOffset() {
    cluster.client().admin().createTopic(NewTopic.named("ledger").withPartitions(PARTITIONS));
    try (var load = new WriteLoad(cluster.client(), "ledger", PARTITIONS)) {
      load.awaitProgress("at first");

      for (int partition = 0; partition < PARTITIONS; partition++) {
        String leader = cluster.leaderOf("ledger", partition);
        cluster.node(leader).kill();
        load.awaitProgress("after " + leader + " was killed");
        cluster.start(List.of(leader));
        cluster.awaitInSync("ledger");
      }

      String follower = followersOf("ledger").get(0);
      cluster.node(follower).signal("STOP");
      load.awaitProgress("while " + follower + " is paused");
      Sandbox.await("the pause to be noticed")
          .until(() -> cluster.client().admin().describeCluster().underReplicatedPartitions() > 0);
      cluster.node(follower).signal("CONT");
      load.awaitProgress("after " + follower + " went on");

      cluster.names().forEach(name -> cluster.node(name).kill());
      cluster.startAll();
      load.awaitProgress("after every node was killed");

      load.finish();
      cluster.names().forEach(replica -> assertHoldsExactly(load, replica));
    }
  }

  @Test
  void withTwoNodesDownNothingIsAcknowledgedAndTheErrorSaysWhy() throws IOException {
    cluster.client().admin().createTopic(NewTopic.named("alone"));
    RunningCommand producer =
        sandbox.start("produce alone --print-acks --timeout 5s").type("before\n");
    Sandbox.await("the first acknowledgement").until(() -> producer.stdout().endsWith("\n"));
    List<String> followers = followersOf("alone");

    followers.forEach(name -> cluster.node(name).kill());
    try {
      producer.type("during\n");
      RunningCommand latecomer =
          sandbox.start("produce alone --timeout 4s").type("late\n").endInput();

      latecomer.failsWith(1, "majority", "0 acknowledged");
      producer.failsWith(1, "Line 2", "majority", "1 acknowledged");
      assertThat(producer.jsonLines()).hasSize(1);
      JsonNode status = sandbox.run("topic describe alone --json").succeeds().json();
      assertThat(status.at("/partitions/0/endOffset").asLong()).isEqualTo(1);
      assertThat(status.at("/partitions/0/failuresTolerated").asInt(-1)).isZero();
      assertBundleLacksOnly(followers);
    } finally {
      cluster.start(followers);
    }
  }

  @Test
  void aKeyDeletedWhileAReplicaWasAwayStaysDeleted() {
    Admin admin = cluster.client().admin();
    var settings = Map.of("cleanup.policy", "compact", "delete.retention.ms", "100");
    admin.createTopic(NewTopic.named("users").withSettings(settings));
    String produce = "produce users --format jsonl";
    String written = "{\"key\":\"K\",\"value\":\"1\"}\n{\"key\":\"L\",\"value\":\"2\"}\n";
    sandbox.start(produce + " --acks all").type(written).endInput().succeeds();
    Bookmark sawK = bookmarkAfterFirstRecord("users");
    String away = followersOf("users").get(0);

    cluster.node(away).kill();
    try {
      sandbox.start(produce).type("{\"key\":\"K\"}\n").endInput().succeeds();

      // The wait itself lasts twenty times as long as a tombstone has to be kept.
      sandbox.run("compact users --wait --timeout 2s").failsWith(1, "held by " + away);
      JsonNode held = sandbox.run("topic describe users --json").succeeds().json();
      assertThat(held.at("/partitions/0/compaction/blockedBy"))
          .map(JsonNode::asText)
          .containsExactly(away);
      assertThat(held.at("/partitions/0/compaction/bytesHeld").asLong()).isPositive();
      assertThat(sandbox.run("cluster status").succeeds().stdout())
          .contains("partition 0 of \"users\" is held by " + away + " since");
      assertThat(sandbox.run("consume users --until end --key-separator =").succeeds().stdout())
          .isEqualTo("K=1\nL=2\nK\n");
      assertThat(sandbox.run("verify users").failsWith(1, "could not be checked").stdout())
          .containsPattern(away + " +unchecked");
    } finally {
      cluster.start(List.of(away));
    }

    cluster.awaitInSync("users");
    admin.transferLeader(sawK.partition(), away);
    sandbox.run("get users K").failsWith(1, "no key \"K\"");
    sandbox.run("compact users --wait --timeout 2m").succeeds();
    for (String replica : cluster.names()) {
      String consume = "consume users --until end --key-separator = --replica " + replica;
      Sandbox.await("the tombstone to be purged on " + replica)
          .pollInSameThread()
          .until(() -> sandbox.run(consume).succeeds().stdout(), "L=2\n"::equals);
    }
    assertThat(sandbox.run("verify users --json").succeeds().json().findValuesAsText("finding"))
        .containsExactly("sound", "sound", "sound");
    try (Consumer late = cluster.client().consumer().build()) {
      late.assign(List.of(sawK.partition()));
      late.seek(sawK);
      assertThatExceptionOfType(ResyncRequiredException.class)
          .isThrownBy(() -> late.poll(Sandbox.TIMEOUT));
    }
  }

  private static void assertBundleLacksOnly(List<String> down) throws IOException {
    RunningCommand bundle = sandbox.run("debug bundle alone.zip --json").succeeds();
    Map<String, String> files = DebugBundles.read(sandbox.file("alone.zip"));
    for (String node : cluster.names()) {
      assertThat(files.containsKey("nodes/" + node + "/threads.txt"))
          .as(node)
          .isEqualTo(!down.contains(node));
    }
    assertThat(files.get("topics.jsonl")).contains("alone");
    assertThat(files.get("README.txt")).contains("Node " + down.get(0) + " is down");
    assertThat(bundle.json().findValuesAsText("part")).contains("nodes/" + down.get(1));
  }

  private static Bookmark bookmarkAfterFirstRecord(String topic) {
    try (Consumer consumer = cluster.client().consumer().maxPollRecords(1).build()) {
      consumer.assign(consumer.partitionsOf(topic));
      return consumer.bookmark(consumer.poll(Sandbox.TIMEOUT).get(0).topicPartition());
    }
  }

  private static List<String> followersOf(String topic) {
    String leader = cluster.leaderOf(topic, 0);
    return cluster.names().stream().filter(name -> !name.equals(leader)).toList();
  }

  private static void assertHoldsExactly(WriteLoad load, String replica) {
    try (Consumer consumer = cluster.client().consumer().replica(replica).build()) {
      for (TopicPartition partition : consumer.partitionsOf("ledger")) {
        long end = load.acknowledged(partition.partition());
        assertThat(consumer.endOffsets(List.of(partition))).containsEntry(partition, end);
        consumer.assign(List.of(partition));
        for (long next = 0; next < end; ) {
          List<ConsumerRecord> records = consumer.poll(Sandbox.TIMEOUT);
          assertThat(records).as("%s of %s from offset %s", replica, partition, next).isNotEmpty();
          for (ConsumerRecord record : records) {
            assertThat(record.offset() + " " + new String(record.value(), UTF_8))
                .isEqualTo(next + " " + WriteLoad.value(partition.partition(), next));
            next++;
          }
        }
      }
    }
  }
}
