package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.DescribeGroupRequest;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** Members of groups on the cluster of {@link KafkaGroupsTest}, and what a node says of them. */
abstract class WithKafkaMembers extends WithKafkaClients {
  static final String CLASSIC = "classic";
  static final String KIP_848 = "consumer";

  final List<Member> members = new ArrayList<>();

  /** A consumer, and what has happened to it. It fails a test if it is given what another owns. */
  final class Member implements ConsumerRebalanceListener {
    final KafkaConsumer<String, String> consumer;
    final String group;
    final List<String> values = new ArrayList<>();
    final Set<TopicPartition> owned = new HashSet<>();
    final List<TopicPartition> revoked = new ArrayList<>();

    Member(String group, String protocol, String... settings) {
      this.group = group;
      var all = new ArrayList<>(List.of("group.id", group, "group.protocol", protocol));
      all.addAll(List.of("auto.offset.reset", "earliest", "fetch.max.wait.ms", "50"));
      if (protocol.equals(CLASSIC)) {
        all.addAll(List.of("heartbeat.interval.ms", "100"));
      }
      all.addAll(List.of(settings));
      consumer = consumer(all.toArray(String[]::new));
      members.add(this);
    }

    Member reading(String topic) {
      consumer.subscribe(List.of(topic), this);
      return this;
    }

    void close() {
      members.remove(this);
      consumer.close();
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      assertThat(members)
          .filteredOn(other -> other.group.equals(group))
          .flatMap(other -> other.owned)
          .noneMatch(partitions::contains);
      owned.addAll(partitions);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      revoked.addAll(partitions);
      owned.removeAll(partitions);
    }
  }

  Member uncommitted(KeyedTopic topic, String groupSuffix, String protocol) {
    return new Member(topic.name() + groupSuffix, protocol, "enable.auto.commit", "false")
        .reading(topic.name());
  }

  void pollUntil(BooleanSupplier condition) {
    eventually()
        .pollInSameThread()
        .until(
            () -> {
              for (Member member : members) {
                member
                    .consumer
                    .poll(Duration.ofMillis(10))
                    .forEach(record -> member.values.add(record.value()));
              }
              return condition.getAsBoolean();
            });
  }

  static DescribeGroupResponse describe(String group) {
    return groups().describeGroup(DescribeGroupRequest.newBuilder().setGroup(group).build());
  }

  static GroupsGrpc.GroupsBlockingStub groups() {
    return GroupsGrpc.newBlockingStub(cluster.channel(cluster.anyRunning()));
  }

  static void backUpAndRestore(String topic, Path directory) throws IOException {
    Path file = directory.resolve("backup");
    try (Lockstep lockstep =
        Lockstep.builder().servers(cluster.servers()).timeout(LocalCluster.PATIENCE).build()) {
      lockstep.backups().write(file, Set.of(topic), (stage, done, total) -> {});
      lockstep.admin().deleteTopic(topic);
      lockstep.backups().restore(file, RestoreOptions.everything(), (stage, done, total) -> {});
    }
  }
}
