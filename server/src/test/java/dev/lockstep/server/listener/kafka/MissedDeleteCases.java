package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.server.KeyedTopic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which groups are reported for a tombstone that was purged before they read it. */
abstract class MissedDeleteCases extends WithKafkaMembers {
  @Test
  void theOperatorIsToldOfTheGroupsThatHaveMissedADeleteAndOfNoOthers() {
    KeyedTopic topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    topic.put("tea", "1");
    topic.put("tea", null);
    LongConsumer skipping = committer(topic, "skipping");
    LongConsumer reading = committer(topic, "reading");
    skipping.accept(1);
    reading.accept(1);
    reading.accept(2);
    committer(topic, "stopped").accept(1);

    purgeTombstones(topic);
    skipping.accept(topic.put("jam", "2") + 1);
    reading.accept(3);
    committer(topic, "late").accept(3);

    eventually().until(() -> hasMissedDelete("skipping") && hasMissedDelete("stopped"));
    assertThat(List.of("reading", "late")).noneMatch(MissedDeleteCases::hasMissedDelete);
  }

  @Test
  void aGroupThatBeginsAtTheStartMissesNoDeleteOfARecordThatWasGoneByThen() {
    KeyedTopic topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    topic.put("jam", "1");
    topic.put("tea", "1");
    topic.put("tea", null);
    topic.compact();
    var partition = new TopicPartition(topic.name(), 0);
    consumer("group.id", "beginner")
        .commitSync(Map.of(partition, new OffsetAndMetadata(1, Optional.of(1), "")));
    committer(topic, "set by a tool").accept(1);

    topic.alter("delete.retention.ms", "0");
    topic.compact();

    eventually().until(() -> hasMissedDelete("set by a tool"));
    committer(topic, "beginner").accept(3);
    assertThat(hasMissedDelete("beginner")).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {CLASSIC, KIP_848})
  void aDeleteThatIsMissedBeforeTheFirstCommitIsReportedAtIt(String protocol) {
    KeyedTopic topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    topic.put("tea", "1");
    committer(topic, topic.name() + " from 0").accept(0);
    committer(topic, topic.name() + " later from 0").accept(0);
    List<Member> early =
        List.of(uncommitted(topic, "", protocol), uncommitted(topic, " from 0", protocol));
    pollUntil(() -> early.stream().noneMatch(member -> member.values.isEmpty()));

    topic.put("tea", null);
    purgeTombstones(topic);
    topic.put("jam", "2");
    List<Member> late =
        List.of(
            uncommitted(topic, " later", protocol), uncommitted(topic, " later from 0", protocol));
    pollUntil(() -> members.stream().allMatch(member -> member.values.contains("2")));
    members.forEach(member -> member.consumer.commitSync());

    eventually().until(() -> early.stream().allMatch(member -> hasMissedDelete(member.group)));
    assertThat(late).noneMatch(member -> hasMissedDelete(member.group));
  }

  @Test
  void aRestoredGroupKeepsItsMarkAndIsStillWatched(@TempDir Path directory) throws IOException {
    KeyedTopic topic = KeyedTopic.create(cluster, "cleanup.policy", "compact");
    topic.put("tea", "1");
    topic.put("tea", null);
    LongConsumer marked = committer(topic, "marked");
    marked.accept(1);
    purgeTombstones(topic);
    marked.accept(topic.put("jam", "2") + 1);
    committer(topic, "unmarked").accept(3);
    eventually().until(() -> hasMissedDelete("marked"));

    backUpAndRestore(topic.name(), directory);

    assertThat(hasMissedDelete("marked")).isTrue();
    assertThat(hasMissedDelete("unmarked")).isFalse();
    topic.put("jam", null);
    purgeTombstones(topic);
    eventually().until(() -> hasMissedDelete("unmarked"));
  }

  private static void purgeTombstones(KeyedTopic topic) {
    topic.alter("delete.retention.ms", "0");
    topic.compact();
    topic.compact();
  }

  private LongConsumer committer(KeyedTopic topic, String group) {
    KafkaConsumer<String, String> consumer = consumer("group.id", group);
    return offset ->
        consumer.commitSync(
            Map.of(new TopicPartition(topic.name(), 0), new OffsetAndMetadata(offset)));
  }

  private static boolean hasMissedDelete(String group) {
    return describe(group).getPartitions(0).getMissedDelete();
  }
}
