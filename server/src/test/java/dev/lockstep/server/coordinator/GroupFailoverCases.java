package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.admin.ReplicaCheck;
import dev.lockstep.client.admin.TopicSize;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.HttpCalls;
import dev.lockstep.wire.Coordination;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

/** Groups while a node is down or has lost its disk. */
abstract class GroupFailoverCases extends WithClient {
  @Test
  void aLagThatNoLeaderCanTellIsUnknownInTheTotalToo() {
    String topic = "on-one-node";
    cluster.createTopic(topic, 1, 1);
    write(topic, 0, "a");
    groups.reset(topic, Map.of(new TopicPartition(topic, 0), 0L));
    String holder = cluster.awaitLeader(topic, 0);
    long bytes = lockstep.admin().describeTopic(topic).partitions().get(0).bytes();
    assertThat(lockstep.admin().listTopicSizes())
        .filteredOn(each -> each.topic().name().equals(topic))
        .map(TopicSize::bytes)
        .containsExactly(OptionalLong.of(bytes));

    cluster.stop(holder);
    try {
      assertThat(groups.describe(topic).partitions().get(0).lag()).isEmpty();
      assertThat(groups.describe(topic).partitions().get(0).timeLag()).isEmpty();
      assertThat(lockstep.admin().listTopicSizes())
          .filteredOn(each -> each.topic().name().equals(topic))
          .map(TopicSize::bytes)
          .containsExactly(OptionalLong.empty());
      assertThat(groups.list())
          .filteredOn(group -> group.name().equals(topic))
          .map(GroupOverview::totalLag)
          .containsExactly(OptionalLong.empty());
      eventually()
          .until(
              () ->
                  cluster.namesExcept(holder).stream()
                      .map(node -> HttpCalls.scrape(cluster, node))
                      .anyMatch(
                          scrape ->
                              scrape.containsKey("lockstep_group_members{group=" + topic + "}")
                                  && !scrape.containsKey(
                                      "lockstep_group_lag{group=" + topic + "}")));
    } finally {
      cluster.startAll();
      lockstep.admin().deleteTopic(topic);
    }
  }

  @Test
  void aLeaderWithoutAQuorumListsNoGroups() {
    String topic = newTopic(1);
    groups.reset(topic, Map.of(new TopicPartition(topic, 0), 0L));
    // Each hands its coordinators over, so the last node leads them all until it notices.
    cluster.namesExcept("n1").forEach(cluster::stop);
    try {
      assertThat(HttpCalls.get(cluster.config("n1").http(), "/console.json").body())
          .contains("\"consumers\":{\"groups\":[]", "\"consumersIncomplete\":true");
    } finally {
      cluster.startAll();
      eventually().ignoreExceptions().until(this::isFullyReplicated);
    }
  }

  @Test
  void membersKeepTheirPartitionsAndOffsetsWhileEachNodeLosesItsDiskInTurn() throws IOException {
    String topic = newTopic(1);
    try (GroupConsumer member =
        join(lockstep.consumer().commitManually().sessionTimeout(Duration.ofMinutes(2)), topic)) {
      for (String node : cluster.names()) {
        write(topic, 0, node);
        assertThat(take(member, 1)).containsExactly(node);
        member.commit();
        cluster.wipe(node);
        cluster.startAll();
        eventually().ignoreExceptions().until(this::isFullyReplicated);
      }
      assertThat(groups.offsets(topic).values()).containsExactly(3L);
      assertThat(groups.describe(topic).members()).hasSize(1);
    }
    for (int coordinator = 0; coordinator < Coordination.COORDINATORS; coordinator++) {
      assertThat(lockstep.admin().verify(new TopicPartition(Coordination.TOPIC, coordinator)))
          .map(ReplicaCheck::finding)
          .hasSize(3)
          .containsOnly(ReplicaCheck.Finding.SOUND);
    }
  }

  private boolean isFullyReplicated() {
    ClusterStatus status = lockstep.admin().describeCluster();
    return status.underReplicatedPartitions() == 0
        && status.moves().isEmpty()
        && status.nodes().size() == 3
        && status.nodes().stream().allMatch(node -> node.up());
  }
}
