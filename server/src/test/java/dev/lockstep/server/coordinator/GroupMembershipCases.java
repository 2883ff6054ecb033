package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.PlainCalls;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Members join and leave, and partitions pass between them. */
abstract class GroupMembershipCases extends WithClient {
  @Test
  void restartingOneMemberOfFourNeverInterruptsTheOtherThree() throws Exception {
    String topic = newTopic(12);
    var workers = new ArrayList<Worker>();
    IntStream.range(0, 4).forEach(any -> workers.add(new Worker(lockstep, topic)));
    awaitAssignments(workers, 3);
    List<Worker> stayers = List.copyOf(workers.subList(0, 3));
    Map<Worker, Set<TopicPartition>> own = Maps.toMap(stayers, Worker::held);
    stayers.forEach(worker -> worker.givenUp.clear());

    for (int restart = 1; restart <= 4; restart++) {
      workers.remove(3).close();
      writeToAll(topic, "away-" + restart);
      if (restart % 2 == 0) {
        awaitAssignments(stayers, 4);
      }
      workers.add(new Worker(lockstep, topic));
      awaitAssignments(workers, 3);
      writeToAll(topic, "back-" + restart);
    }

    eventually()
        .until(
            () ->
                groups.describe(topic).partitions().stream()
                    .allMatch(each -> each.offset().orElse(0) == 8));
    for (Worker stayer : stayers) {
      stayer.close();
      assertThat(stayer.givenUp).doesNotContainAnyElementsOf(own.get(stayer));
      own.get(stayer)
          .forEach(
              partition ->
                  assertThat(stayer.read.get(partition))
                      .containsExactly(0L, 1L, 2L, 3L, 4L, 5L, 6L, 7L));
    }
    workers.get(3).close();
  }

  private void writeToAll(String topic, String value) {
    try (Producer producer = lockstep.producer().build()) {
      IntStream.range(0, 12)
          .mapToObj(partition -> producer.send(record(topic, partition, value)))
          .toList()
          .forEach(CompletableFuture::join);
    }
  }

  private static void awaitAssignments(List<Worker> workers, int share) {
    eventually().until(() -> workers.stream().allMatch(worker -> worker.held().size() == share));
  }

  @Test
  void aDelayedJoinDoesNotBringBackAMemberThatHasLeft() {
    String topic = newTopic(1);
    var calls = GroupsGrpc.newBlockingStub(cluster.channel("n1"));
    var join =
        HeartbeatRequest.newBuilder()
            .setGroup(topic)
            .setMemberId("m")
            .setJoin(true)
            .addTopics(topic)
            .build();
    eventually().ignoreExceptions().until(() -> calls.heartbeat(join).getAssignedCount() == 1);
    calls.leaveGroup(LeaveGroupRequest.newBuilder().setGroup(topic).setMemberId("m").build());

    assertThat(PlainCalls.refusalOf(() -> calls.heartbeat(join)).getMessage()).contains("has left");
    assertThat(groups.describe(topic).members()).isEmpty();
  }

  @Test
  void addedPartitionsAreTakenUp() {
    String topic = newTopic(1);
    write(topic, 0, "a");
    try (GroupConsumer member = join(lockstep.consumer(), topic)) {
      take(member, 1);
      lockstep.admin().addPartitions(topic, 2);
      write(topic, 1, "b");
      assertThat(take(member, 1)).containsExactly("b");
    }
  }

  @Test
  void aTopicThatAMemberDropsIsRevokedBeforeAnotherGetsIt() {
    String topic = newTopic(1);
    String other = newTopic(1);
    write(topic, 0, "a", "b");
    write(other, 0, "x");
    try (GroupConsumer first = join(lockstep.consumer().commitEvery(Duration.ofDays(1)), topic);
        GroupConsumer second = lockstep.consumer().buildInGroup(topic)) {
      take(first, 2);
      first.subscribe(List.of(other));
      eventually().until(() -> groups.describe(topic).members().get(0).topics().contains(other));
      second.subscribe(List.of(topic));
      assertThat(second.poll(Duration.ofSeconds(2))).isEmpty();

      assertThat(take(first, 1)).containsExactly("x");
      write(topic, 0, "c");

      assertThat(take(second, 1)).containsExactly("c");
    }
  }

  @Test
  void aMemberGoesOnWithoutATopicThatWasDeleted() {
    String topic = newTopic(1);
    String deleted = newTopic(1);
    write(deleted, 0, "a");
    try (GroupConsumer member = lockstep.consumer().buildInGroup(topic)) {
      member.subscribe(List.of(topic, deleted));
      take(member, 1);
      lockstep.admin().deleteTopic(deleted);
      member.subscribe(List.of(topic));
      write(topic, 0, "b");

      eventually().ignoreExceptions().pollInSameThread().until(() -> !member.poll(POLL).isEmpty());
      eventually()
          .ignoreExceptions()
          .pollInSameThread()
          .until(
              () -> member.poll(POLL).isEmpty() && groups.describe(topic).partitions().size() == 1);
    }
  }

  @Test
  void aMemberIsKnownByItsNameOrElseItsProcess() {
    String topic = newTopic(1);
    try (GroupConsumer named = join(lockstep.consumer().memberName("till 7"), topic);
        GroupConsumer unnamed = join(lockstep.consumer(), topic)) {
      eventually().ignoreExceptions().until(() -> groups.describe(topic).members().size() == 2);

      assertThat(groups.describe(topic).members())
          .map(member -> member.name().orElseThrow())
          .contains("till 7")
          .anyMatch(name -> name.startsWith(ProcessHandle.current().pid() + "@"));
    }
  }
}
