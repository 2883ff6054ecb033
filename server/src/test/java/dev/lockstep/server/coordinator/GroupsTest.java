package dev.lockstep.server.coordinator;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.coordinator.WithClient.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.LeaveGroupRequest;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.admin.ReplicaCheck;
import dev.lockstep.client.admin.TopicSize;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.consumer.AssignmentListener;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.HttpCalls;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.wire.Coordination;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Consumer groups through the Java client. */
class GroupsTest extends WithClient {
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
