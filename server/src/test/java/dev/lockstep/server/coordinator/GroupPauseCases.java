package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.lockstep.client.consumer.AssignmentListener;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** A member that pauses its partitions. */
abstract class GroupPauseCases extends WithClient {
  @Test
  void aPauseOutlastsCommitsAndARewindButNotTheAssignment() {
    String topic = newTopic(2);
    var first = new TopicPartition(topic, 0);
    write(topic, 0, "a", "b");
    try (GroupConsumer member =
        join(lockstep.consumer().commitManually().maxPollRecords(1), topic)) {
      assertThat(take(member, 1)).containsExactly("a");
      member.pause(List.of(first));
      member.commit();
      assertThat(groups.offsets(topic)).containsEntry(first, 1L);

      member.rewind();
      assertThat(member.paused()).containsExactly(first);
      write(topic, 1, "x");
      assertThat(take(member, 1)).containsExactly("x");
      assertThat(member.poll(POLL)).isEmpty();
      assertThat(member.assignment()).contains(first);
      member.commit();

      giveUp(topic, member);
      assertThat(member.paused()).isEmpty();
      assertThatIllegalArgumentException().isThrownBy(() -> member.pause(List.of(first)));
      member.subscribe(List.of(topic));
      assertThat(take(member, 1)).containsExactly("b");
    }
  }

  @Test
  void aMemberThatPausesAllItIsAssignedStillTakesPartInRebalances() {
    String topic = newTopic(2);
    write(topic, 0, "a");
    write(topic, 1, "a");
    try (GroupConsumer paused = lockstep.consumer().buildInGroup(topic);
        GroupConsumer other = lockstep.consumer().buildInGroup(topic)) {
      paused.subscribe(
          List.of(topic),
          new AssignmentListener() {
            @Override
            public void assigned(Set<TopicPartition> partitions) {
              paused.pause(partitions);
            }
          });
      awaitPaused(paused, 2);
      other.subscribe(List.of(topic));
      awaitPaused(paused, 1);
      assertThat(take(other, 1)).containsExactly("a");

      paused.resume(paused.paused());
      assertThat(take(paused, 1)).containsExactly("a");
    }
  }

  private static void awaitPaused(GroupConsumer member, int partitions) {
    eventually()
        .pollInSameThread()
        .until(
            () -> {
              assertThat(member.poll(POLL)).isEmpty();
              return member.paused().size() == partitions;
            });
  }
}
