package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.GroupAdmin;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.transactions.TransactionAdmin;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.consensus.ReplicaObserver;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.Release;
import dev.lockstep.server.storage.disk.DataDirectory;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.transport.Network;
import dev.lockstep.statemachine.groups.OffsetTable;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.KeyPartitioner;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OffsetExpirationTest {
  @Test
  void theOffsetsOfADeletedTopicLeaveTheCoordinatorAndNoOthersDo() throws IOException {
    var lastApplied = new AtomicLong();
    var observer =
        new ReplicaObserver() {
          @Override
          public void applied(long group, long term, long index) {
            if (group != GroupIds.METADATA) {
              lastApplied.set(group);
            }
          }
        };
    var platform =
        new Platform(Disk.REAL, Network.REAL, InstantSource.system(), Release.THIS, observer);
    try (var cluster =
        new LocalCluster(1, LocalCluster.tuning(256 << 20, 1 << 30), node -> platform).startAll()) {
      cluster.createTopic("kept", 1, 1);
      cluster.createTopic("deleted", 1, 1);
      try (var lockstep = Lockstep.builder().servers(cluster.servers()).build()) {
        lockstep
            .admin()
            .groups()
            .reset(
                "both",
                Map.of(new TopicPartition("kept", 0), 0L, new TopicPartition("deleted", 0), 0L));
        // It answers once every coordinator has a leader, and so has nothing more to apply.
        lockstep.admin().groups().list();
        lastApplied.set(GroupIds.METADATA);
        lockstep.admin().deleteTopic("deleted");
      }
      eventually().until(() -> lastApplied.get() != GroupIds.METADATA);
      cluster.stopAll();

      assertThat(storedTopics(cluster.config("n1"), lastApplied.get())).containsExactly("kept");
    }
  }

  @Test
  void anIdleIdAndAGroupThatRetentionHasPassedGoAfterSevenDaysAndTheGroupIsTold()
      throws IOException {
    var ahead = new AtomicReference<>(Duration.ZERO);
    Map<Long, Map<String, Long>> applied = new ConcurrentHashMap<>();
    Function<String, Platform> platforms =
        node ->
            new Platform(
                Disk.REAL,
                Network.REAL,
                () -> Instant.now().plus(ahead.get()),
                Release.THIS,
                new ReplicaObserver() {
                  @Override
                  public void applied(long group, long term, long index) {
                    applied
                        .computeIfAbsent(group, first -> new ConcurrentHashMap<>())
                        .put(node, index);
                  }
                });
    // One node's clock would not prove that the days have passed.
    try (var cluster =
            new LocalCluster(3, LocalCluster.tuning(256 << 20, 1 << 30), platforms).startAll();
        var lockstep = Lockstep.builder().servers(cluster.servers()).build()) {
      GroupAdmin groups = lockstep.admin().groups();
      KeyedTopic topic = KeyedTopic.create(cluster);
      List.of("a", "b", "c").forEach(key -> topic.put(key, key));
      var partition = new TopicPartition(topic.name(), 0);
      groups.reset(topic.name(), Map.of(partition, 1L));
      groups.reset("at-the-start", Map.of(partition, 2L));
      groups.reset("at-the-end", Map.of(partition, 3L));
      lockstep.producer().buildTransactional(topic.name()).close();
      stopOnceApplied(cluster, applied);
      ahead.set(Duration.ofHours(2));
      cluster.startAll();
      String younger = inCoordinatorOf(topic.name());
      groups.reset(younger, Map.of(partition, 1L));
      lockstep.producer().buildTransactional(younger).close();
      topic.trim(2);
      stopOnceApplied(cluster, applied);
      ahead.set(Coordination.IDLE_EXPIRY.plusHours(1));
      cluster.namesExcept("n3").forEach(cluster::start);
      TransactionAdmin transactions = lockstep.admin().transactions();

      eventually()
          .ignoreExceptions()
          .until(
              () -> {
                // A deletion brings the next look forward.
                String brief = "brief-" + UUID.randomUUID();
                lockstep.admin().createTopic(NewTopic.named(brief).withReplicas(1));
                lockstep.admin().deleteTopic(brief);
                return groups.list().size() < 4 && transactions.describe(topic.name()).isEmpty();
              });
      cluster.stopAll();
      cluster.startAll();

      assertThat(groups.list())
          .map(GroupOverview::name)
          .containsExactly("at-the-end", "at-the-start", younger);
      assertThat(transactions.describe(topic.name())).isEmpty();
      assertThat(transactions.describe(younger)).isPresent();
      try (GroupConsumer member = WithClient.join(lockstep.consumer(), topic.name())) {
        WithClient.assertFails(Reason.OFFSET_OUT_OF_RANGE, () -> WithClient.take(member, 1));
        member.seekToBeginning(List.of(partition));
        assertThat(WithClient.take(member, 1)).containsExactly("c");
      }
    }
  }

  /** A command that the next leader has yet to apply may have waited, and stops the time. */
  private static void stopOnceApplied(LocalCluster cluster, Map<Long, Map<String, Long>> applied) {
    eventually()
        .until(
            () ->
                applied.values().stream()
                    .allMatch(
                        byNode -> byNode.size() == 3 && Set.copyOf(byNode.values()).size() == 1));
    cluster.stopAll();
  }

  /** So that one sweep looks at both. */
  private static String inCoordinatorOf(String name) {
    ToIntFunction<String> coordinator =
        text ->
            KeyPartitioner.partitionOf(
                StandardCharsets.UTF_8.encode(text), Coordination.COORDINATORS);
    return IntStream.iterate(0, number -> number + 1)
        .mapToObj(number -> "younger-" + number)
        .filter(other -> coordinator.applyAsInt(other) == coordinator.applyAsInt(name))
        .findFirst()
        .orElseThrow();
  }

  private static List<String> storedTopics(NodeConfig node, long coordinator) throws IOException {
    try (var directory = DataDirectory.open(node.dataDirectory(), node.name(), Disk.REAL);
        var store =
            StateStore.open(
                directory.state(), directory.identity().getIncarnation(), 16 << 20, failure -> {});
        RowCursor rows = store.keyspace(coordinator).cursor()) {
      return new OffsetTable(rows)
          .of("both").stream().map(row -> row.getPosition().getTopic()).toList();
    }
  }
}
