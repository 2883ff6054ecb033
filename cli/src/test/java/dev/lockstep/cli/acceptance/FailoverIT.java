package dev.lockstep.cli.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cli.fixture.Child;
import dev.lockstep.cli.fixture.Cluster;
import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What an acknowledgement is worth when processes die. */
class FailoverIT {
  private static final int PARTITIONS = 3;

  private static final Sandbox sandbox = new Sandbox("failover");
  @AutoClose private static final Cluster cluster = new Cluster(sandbox, 3);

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
    try (var load = new Load(cluster.client(), "ledger", PARTITIONS)) {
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
  void withTwoNodesDownNothingIsAcknowledgedAndTheErrorSaysWhy() {
    cluster.client().admin().createTopic(NewTopic.named("alone"));
    Child producer = sandbox.start("produce alone --print-acks --timeout 8s").type("before\n");
    Sandbox.await("the first acknowledgement").until(() -> producer.stdout().endsWith("\n"));
    List<String> followers = followersOf("alone");

    followers.forEach(name -> cluster.node(name).kill());
    try {
      producer.type("during\n");
      Child latecomer = sandbox.start("produce alone --timeout 4s").type("late\n").endInput();

      latecomer.failsWith(1, "majority", "0 acknowledged");
      producer.failsWith(1, "Line 2", "majority", "1 acknowledged");
      assertThat(producer.jsonLines()).hasSize(1);
      JsonNode status = sandbox.run("topic describe alone --json").succeeds().json();
      assertThat(status.at("/partitions/0/endOffset").asLong()).isEqualTo(1);
      assertThat(status.at("/partitions/0/failuresTolerated").asInt(-1)).isZero();
    } finally {
      cluster.start(followers);
    }
  }

  private static List<String> followersOf(String topic) {
    String leader = cluster.leaderOf(topic, 0);
    return cluster.names().stream().filter(name -> !name.equals(leader)).toList();
  }

  private static void assertHoldsExactly(Load load, String replica) {
    try (Consumer consumer = cluster.client().consumer().replica(replica).build()) {
      for (TopicPartition partition : consumer.partitionsOf("ledger")) {
        long end = load.acknowledged(partition.partition());
        assertThat(consumer.endOffsets(List.of(partition))).containsEntry(partition, end);
        consumer.assign(List.of(partition));
        for (long next = 0; next < end; ) {
          List<ConsumerRecord> records = consumer.poll(Sandbox.PATIENCE);
          assertThat(records).as("%s of %s from offset %s", replica, partition, next).isNotEmpty();
          for (ConsumerRecord record : records) {
            assertThat(record.offset() + " " + new String(record.value(), UTF_8))
                .isEqualTo(next + " " + Load.value(partition.partition(), next));
            next++;
          }
        }
      }
    }
  }
}
