package dev.lockstep.server.membership;

import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.values;
import static dev.lockstep.server.membership.ClusterWithTopic.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.server.LocalCluster;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ReplicationFactorTest {
  @AutoClose private static final LocalCluster CLUSTER = LocalCluster.started(5);

  @AutoClose
  private final Lockstep client =
      Lockstep.builder()
          .servers(String.join(",", CLUSTER.servers()))
          .timeout(LocalCluster.PATIENCE)
          .build();

  private final Admin admin = client.admin();

  @Test
  void itGoesUpAndDownUnderLoadAndLosesNothing() throws Exception {
    CLUSTER.createTopic("busy", 2, 1);
    try (var load = new Load("busy")) {
      admin.setReplicas("busy", 3);
      awaitReplicas("busy", 3, load);
      admin.setReplicas("busy", 5);
      admin.addPartitions("busy", 3);
      awaitReplicas("busy", 5, load);
      admin.setReplicas("busy", 1);
      eventually().until(() -> nodesOf("busy", 0).size() < 5);
      admin.setReplicas("busy", 4);
      admin.setReplicas("busy", 1);
      awaitReplicas("busy", 1, load);
      load.assertEveryReplicaHasAll();
    }
  }

  @Test
  void aNodeThatIsDownIsTheFirstToLoseItsReplicaAndIsWaitedForToGetOne() throws Exception {
    CLUSTER.createTopic("away", 1, 3);
    String away = nodesOf("away", 0).get(0);
    try (var load = new Load("away")) {
      CLUSTER.stop(away);
      try {
        admin.setReplicas("away", 1);
        awaitReplicas("away", 1, load);
        assertThat(nodesOf("away", 0)).doesNotContain(away);

        admin.setReplicas("away", 5);
        awaitReplicas("away", 4, load);
      } finally {
        CLUSTER.startAll();
      }
      awaitReplicas("away", 5, load);
      load.assertEveryReplicaHasAll();
    }
  }

  @Test
  void anImpossibleNumberIsRefusedWithTheSettingsThatCameWithIt() {
    CLUSTER.createTopic("refused", 1, 3);

    assertRefused("refused", 6, Reason.NOT_ENOUGH_NODES, "the cluster has 5");
    assertRefused("refused", 8, Reason.TOO_LARGE, "the limit is 7");
    assertRefused("refused", 0, Reason.INVALID_REQUEST, "at least 1");
    assertRefused("nowhere", 2, Reason.UNKNOWN_TOPIC, "no topic");
    assertRefused("@coordinators", 1, Reason.INVALID_REQUEST, "the cluster's own");
    assertThat(admin.describeTopic("refused").topic().replicas()).isEqualTo(3);
    assertThat(admin.describeTopic("refused").topic().settings())
        .containsEntry("retention.ms", "-1");
  }

  private void assertRefused(String topic, int replicas, Reason reason, String words) {
    assertThatThrownBy(
            () -> admin.alterTopic(topic, Map.of("retention.ms", "5"), Set.of(), replicas))
        .hasMessageContaining(words)
        .isInstanceOfSatisfying(
            LockstepException.class, e -> assertThat(e.reason()).isEqualTo(reason));
  }

  private List<String> nodesOf(String topic, int partition) {
    return admin.describeTopic(topic).partitions().get(partition).replicas().stream()
        .map(TopicStatus.Replica::node)
        .toList();
  }

  private void awaitReplicas(String topic, int count, Load load) {
    eventually()
        .untilAsserted(
            () -> {
              assertThat(admin.describeTopic(topic).partitions())
                  .allSatisfy(
                      partition ->
                          assertThat(partition.replicas())
                              .hasSize(count)
                              .allMatch(TopicStatus.Replica::inSync));
              assertThat(admin.describeCluster().moves())
                  .noneMatch(move -> move.partition().topic().equals(topic));
            });
    int before = load.acknowledged.size();
    eventually().until(() -> load.acknowledged.size() > before);
  }

  /** Writes numbers, one after another, each as its own key. */
  private final class Load implements AutoCloseable {
    private final String topic;
    private final Queue<Acknowledgement> acknowledged = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean stopped = new AtomicBoolean();
    private final CompletableFuture<Void> writing;

    Load(String topic) {
      this.topic = topic;
      writing = CompletableFuture.runAsync(this::write, task -> new Thread(task).start());
    }

    private void write() {
      try (Producer producer = client.producer().build()) {
        for (int number = 0; !stopped.get(); number++) {
          byte[] bytes = Integer.toString(number).getBytes(UTF_8);
          acknowledged.add(producer.send(ProducerRecord.of(topic, bytes, bytes)).join());
        }
      }
    }

    void assertEveryReplicaHasAll() {
      close();
      CLUSTER.awaitInSync(topic);
      ListMultimap<Integer, String> written = ArrayListMultimap.create();
      int number = 0;
      for (Acknowledgement one : acknowledged) {
        written.put(one.partition(), Integer.toString(number++));
      }
      for (int partition : written.keySet()) {
        for (String node : nodesOf(topic, partition)) {
          assertThat(values(readAll(CLUSTER.log(node), topic, partition, node)))
              .isEqualTo(written.get(partition));
        }
      }
    }

    @Override
    public void close() {
      stopped.set(true);
      writing.join();
    }
  }
}
