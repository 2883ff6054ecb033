package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.coordinator.WithClient.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.consumer.AssignmentListener;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Which commits count, and where the next member begins. */
abstract class GroupCommitCases extends WithClient {
  @Test
  void aSuccessorReadsAgainOnlyWhatWasPolledLastAndNotCommitted() {
    String topic = newTopic(1);
    write(topic, 0, "a", "b", "c", "d");
    try (GroupConsumer first = join(lockstep.consumer().maxPollRecords(1), topic)) {
      assertThat(take(first, 3)).containsExactly("a", "b", "c");
    }
    try (GroupConsumer second = join(lockstep.consumer(), topic)) {
      assertThat(take(second, 2)).containsExactly("c", "d");
      eventually()
          .pollInSameThread()
          .until(() -> second.poll(POLL).isEmpty() && groups.offsets(topic).containsValue(4L));
    }
  }

  @Test
  void aPausedMembersLateCommitIsRefusedAndItJoinsAgain() {
    String topic = newTopic(1);
    var partition = new TopicPartition(topic, 0);
    write(topic, 0, "a");
    Duration second = Duration.ofSeconds(1);
    try (GroupConsumer paused =
        join(
            lockstep
                .consumer()
                .commitManually()
                .sessionTimeout(second.multipliedBy(2))
                .maxPollInterval(second),
            topic)) {
      assertThat(take(paused, 1)).containsExactly("a");
      write(topic, 0, "b");
      try (GroupConsumer successor = join(lockstep.consumer().commitManually(), topic)) {
        assertThat(take(successor, 2)).containsExactly("a", "b");
        successor.commit();

        assertFails(Reason.NOT_OWNER, paused::commit);
        assertThat(paused.poll(POLL)).isEmpty();
        assertFails(Reason.NOT_OWNER, paused::commit);
        assertThat(groups.offsets(topic)).containsExactly(Map.entry(partition, 2L));
      }
      write(topic, 0, "c");
      assertThat(take(paused, 1)).containsExactly("c");
      paused.commit();
      assertThat(groups.offsets(topic)).containsExactly(Map.entry(partition, 3L));
    }
  }

  @Test
  void losingAPartitionWhereNothingWasPolledFailsNoCommit() {
    String topic = newTopic(1);
    write(topic, 0, "a");
    try (GroupConsumer member = lockstep.consumer().commitManually().buildInGroup(topic)) {
      member.subscribe(
          List.of(topic),
          new AssignmentListener() {
            @Override
            public void assigned(Set<TopicPartition> partitions) {
              member.seekToEnd(partitions);
            }
          });
      eventually()
          .pollInSameThread()
          .until(() -> member.poll(POLL).isEmpty() && !member.assignment().isEmpty());
      giveUp(topic, member);

      member.commit();
    }
  }

  @Test
  void losingAPartitionWhereRecordsWerePolledFailsTheCommitAlsoAfterASeekBack() {
    String topic = newTopic(1);
    write(topic, 0, "a", "b");
    try (GroupConsumer member = join(lockstep.consumer().commitManually(), topic)) {
      take(member, 2);
      member.commit();
      member.seek(new TopicPartition(topic, 0), 0);
      take(member, 2);
      giveUp(topic, member);

      assertFails(Reason.NOT_OWNER, member::commit);
    }
  }

  @Test
  void aTopicOfTheSameNameIsReadFromItsBeginning() {
    String topic = newTopic(1);
    write(topic, 0, "old", "older");
    try (GroupConsumer member = join(lockstep.consumer(), topic)) {
      take(member, 2);
      member.commit();
    }
    lockstep.admin().deleteTopic(topic);
    cluster.createTopic(topic, 1, 3);
    write(topic, 0, "a", "b", "c");

    try (GroupConsumer member = join(lockstep.consumer(), topic)) {
      assertThat(take(member, 3)).containsExactly("a", "b", "c");
    }
  }
}
