package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.coordinator.WithClient.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.HttpCalls;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.wire.Coordination;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Resetting, deleting and restoring groups, and the requests that are refused. */
abstract class GroupAdminCases extends WithClient {
  @Test
  void aGroupIsResetOrDeletedOnlyWithoutMembersAndShowsItsLag() {
    String topic = newTopic(2);
    var partition = new TopicPartition(topic, 1);
    write(topic, 1, "a", "b", "c");
    try (GroupConsumer member = join(lockstep.consumer(), topic)) {
      take(member, 3);
      assertFails(Reason.GROUP_ACTIVE, () -> groups.reset(topic, Map.of(partition, 0L)));
      assertFails(Reason.GROUP_ACTIVE, () -> groups.delete(topic));
      member.commit();
    }

    groups.reset(topic, Map.of(partition, 1L));
    assertThat(groups.list())
        .usingRecursiveFieldByFieldElementComparatorIgnoringFields("timeLag")
        .contains(new GroupOverview(topic, 0, 2, 2));
    eventually()
        .until(
            () ->
                cluster.names().stream()
                    .map(
                        node ->
                            HttpCalls.scrape(cluster, node)
                                .get("lockstep_group_lag{group=" + topic + "}"))
                    .anyMatch(Double.valueOf(2)::equals));
    assertThat(
            HttpCalls.get(cluster.config("n1").http(), "/console.json")
                .body()
                .replaceAll("(?s).*\"consumers\"", ""))
        .contains(topic);
    try (GroupConsumer member = join(lockstep.consumer(), topic)) {
      assertThat(take(member, 2)).containsExactly("b", "c");
    }

    groups.delete(topic);
    assertFails(Reason.UNKNOWN_GROUP, () -> groups.describe(topic));
    assertThat(groups.offsets(topic)).isEmpty();
  }

  @Test
  void aGroupThatHasMissedADeleteIsToldSoAlsoAfterARestore(@TempDir Path directory)
      throws IOException {
    KeyedTopic topic =
        KeyedTopic.create(cluster, "cleanup.policy", "compact", "delete.retention.ms", "0");
    String name = topic.name();
    topic.put("tea", "1");
    try (GroupConsumer member = join(lockstep.consumer(), name)) {
      take(member, 1);
      member.commit();
    }
    topic.put("tea", null);
    topic.put("jam", "2");
    topic.compact();
    topic.compact();
    assertMustResync(name);

    backUpAndRestore(name, directory);

    assertMustResync(name);
  }

  private void assertMustResync(String topic) {
    try (GroupConsumer member = join(lockstep.consumer().commitManually(), topic)) {
      assertFails(Reason.RESYNC_REQUIRED, () -> take(member, 1));
      member.seekToBeginning(member.assignment());
      assertThat(take(member, 1)).containsExactly("2");
    }
  }

  @Test
  void aRestoredGroupGoesOnWhereItWasAndGetsNoAbortedRecord(@TempDir Path directory)
      throws IOException {
    String topic = newTopic(1);
    write(topic, 0, "a");
    try (GroupConsumer member = join(lockstep.consumer(), topic)) {
      take(member, 1);
      member.commit();
    }
    try (TransactionalProducer producer = lockstep.producer().buildTransactional(topic)) {
      producer.begin();
      producer.send(record(topic, 0, "aborted")).join();
    }
    write(topic, 0, "b");

    backUpAndRestore(topic, directory);

    try (GroupConsumer member = join(lockstep.consumer(), topic)) {
      assertThat(take(member, 1)).containsExactly("b");
    }
  }

  private void backUpAndRestore(String topic, Path directory) throws IOException {
    Path file = directory.resolve("backup");
    assertThat(lockstep.backups().write(file, Set.of(topic), (stage, done, total) -> {}).groups())
        .containsExactly(topic);
    lockstep.admin().deleteTopic(topic);
    groups.delete(topic);
    lockstep.backups().restore(file, RestoreOptions.everything(), (stage, done, total) -> {});
  }

  @Test
  void theCoordinatorsCannotBeUsedOrDeletedLikeATopic() {
    String topic = newTopic(1);
    groups.reset(topic, Map.of(new TopicPartition(topic, 0), 0L));

    assertFails(Reason.INVALID_REQUEST, () -> lockstep.admin().deleteTopic(Coordination.TOPIC));
    assertFails(
        Reason.INVALID_REQUEST,
        () -> groups.reset(topic, Map.of(new TopicPartition(Coordination.TOPIC, 0), 0L)));

    assertThat(groups.offsets(topic)).hasSize(1);
  }

  @Test
  void badInputIsNamed() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> lockstep.consumer().memberName(""))
        .withMessageContaining("member name");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> lockstep.consumer().buildInGroup("a\nb"))
        .withMessageContaining("group name");
    try (GroupConsumer member = lockstep.consumer().buildInGroup("idle")) {
      assertFails(Reason.UNKNOWN_TOPIC, () -> member.subscribe(List.of("missing")));
      assertThatIllegalStateException()
          .isThrownBy(() -> member.poll(POLL))
          .withMessageContaining("subscribe");
      assertThatIllegalStateException()
          .isThrownBy(member::offsets)
          .withMessageContaining("commitManually");
    }
    assertFails(Reason.UNKNOWN_GROUP, () -> groups.delete("idle"));
    assertFails(
        Reason.UNKNOWN_PARTITION,
        () -> groups.reset("idle", Map.of(new TopicPartition(newTopic(1), 1), 0L)));
  }
}
