package dev.lockstep.server.listener.kafka;

import static com.google.common.collect.Iterables.getOnlyElement;
import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Sets;
import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.CommitOffsetsRequest;
import dev.lockstep.api.v1.DescribeGroupRequest;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.FetchOffsetsRequest;
import dev.lockstep.api.v1.GroupProtocol;
import dev.lockstep.api.v1.GroupsGrpc;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InconsistentGroupProtocolException;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartitions;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Groups of Kafka's Java consumers. Each test's group is named after its topic. */
class KafkaGroupsTest extends OnKafkaCluster {
  private static final String CLASSIC = "classic";
  private static final String KIP_848 = "consumer";

  private final List<Member> members = new ArrayList<>();

  /** A consumer, and what has happened to it. It fails a test if it is given what another owns. */
  private final class Member implements ConsumerRebalanceListener {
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

  @Test
  void aCooperativeRebalanceTakesOnlyThePartitionsThatMove() {
    String topic = newTopic(4);
    String[] cooperative = {
      "partition.assignment.strategy", CooperativeStickyAssignor.class.getName()
    };
    Member first = new Member(topic, CLASSIC, cooperative).reading(topic);
    pollUntil(() -> first.owned.size() == 4);

    Member second = new Member(topic, CLASSIC, cooperative).reading(topic);
    pollUntil(() -> second.owned.size() == 2);

    assertThat(first.revoked).containsExactlyInAnyOrderElementsOf(second.owned);
    second.close();
    pollUntil(() -> first.owned.size() == 4);
  }

  @Test
  void membersOfKip848ShareTheTopicsThatAPatternMatches() {
    String topic = newTopic(2);
    var pattern = new SubscriptionPattern(topic + "(-.+)?");
    Member first = new Member(topic, KIP_848);
    first.consumer.subscribe(pattern, first);
    pollUntil(() -> first.owned.size() == 2);
    Member second = new Member(topic, KIP_848);
    second.consumer.subscribe(pattern, second);
    pollUntil(() -> second.owned.size() == 1);
    assertThat(first.revoked).containsExactlyElementsOf(second.owned);

    cluster.createTopic("not-" + topic, 1, 3);
    cluster.createTopic(topic + "-later", 2, 3);

    pollUntil(() -> first.owned.size() == 2 && second.owned.size() == 2);
    assertThat(Sets.union(first.owned, second.owned))
        .map(TopicPartition::topic)
        .containsOnly(topic, topic + "-later");
  }

  @Test
  void aMalformedNameInASubscriptionOfKip848MatchesNothing() throws Exception {
    String topic = newTopic(1);
    RawClient coordinator = connectTo(coordinatorOf(CoordinatorType.GROUP, topic));
    var join =
        new ConsumerGroupHeartbeatRequestData()
            .setGroupId(topic)
            .setMemberId("a")
            .setRebalanceTimeoutMs(60_000)
            .setTopicPartitions(List.of())
            .setSubscribedTopicNames(List.of("no#such!", topic));

    var answer = coordinator.call(join, 1, ConsumerGroupHeartbeatResponseData.class);

    assertThat(Errors.forCode(answer.errorCode())).isEqualTo(Errors.NONE);
    assertThat(answer.assignment().topicPartitions()).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {CLASSIC, KIP_848})
  void aStaticMemberRestartsWithoutDisturbingAnother(String protocol) {
    String topic = newTopic(2);
    Member restarting = new Member(topic, protocol, "group.instance.id", "a").reading(topic);
    Member other = new Member(topic, protocol, "group.instance.id", "b").reading(topic);
    pollUntil(() -> restarting.owned.size() == 1 && other.owned.size() == 1);
    Set<TopicPartition> before = Set.copyOf(restarting.owned);
    other.revoked.clear();

    restarting.close();
    assertThat(describe(topic).getMembersList()).hasSize(2);
    Member restarted = new Member(topic, protocol, "group.instance.id", "a").reading(topic);
    pollUntil(() -> !restarted.owned.isEmpty());

    assertThat(restarted.owned).isEqualTo(before);
    assertThat(other.revoked).isEmpty();
  }

  @Test
  void aGroupRefusesMembersOfAnotherProtocol() {
    String topic = newTopic(1);
    Member modern = new Member(topic, KIP_848).reading(topic);
    pollUntil(() -> !modern.owned.isEmpty());
    var nativeJoin =
        HeartbeatRequest.newBuilder()
            .setGroup(topic)
            .setMemberId("n")
            .setJoin(true)
            .addTopics(topic);
    Member classic = new Member(topic, CLASSIC).reading(topic);

    assertThatThrownBy(() -> classic.consumer.poll(Duration.ofSeconds(30)))
        .isInstanceOf(InconsistentGroupProtocolException.class);
    assertThat(PlainCalls.refusalOf(() -> groups().heartbeat(nativeJoin.build())).getReason())
        .isEqualTo(Reason.REASON_GROUP_PROTOCOL);
  }

  @Test
  void whenTheirNodeStopsEachRecordIsStoredAndReadOnceAndNoGroupRebalances() throws Exception {
    KeyedTopic topic = KeyedTopic.create(cluster);
    String classicGroup = topic.name();
    String node = coordinatorOf(CoordinatorType.GROUP, classicGroup);
    String modernGroup = groupAt(node);
    topic.moveLeaderTo(node);
    new Member(classicGroup, CLASSIC).reading(topic.name());
    new Member(modernGroup, KIP_848).reading(topic.name());
    pollUntil(() -> members.stream().allMatch(member -> !member.owned.isEmpty()));
    var identities = members.stream().map(member -> member.consumer.groupMetadata()).toList();
    KafkaProducer<String, String> producer = producer("batch.size", "0");
    List<String> values = IntStream.range(0, 2000).mapToObj(String::valueOf).toList();
    List<Future<RecordMetadata>> sent =
        values.stream()
            .map(value -> producer.send(new ProducerRecord<>(topic.name(), value)))
            .toList();
    sent.get(10).get();

    cluster.stop(node);

    pollUntil(() -> members.stream().allMatch(member -> member.values.size() >= values.size()));
    assertThat(sent.get(values.size() - 1).get().offset()).isEqualTo(values.size() - 1);
    for (Member member : members) {
      member.consumer.commitSync();
      assertThat(member.values).isEqualTo(values);
      assertThat(member.revoked).isEmpty();
      assertThat(member.consumer.groupMetadata()).isIn(identities);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {CLASSIC, KIP_848})
  void aGroupThatFallsBehindShowsThePartitionsOwnerAndLag(String protocol) {
    KeyedTopic topic = KeyedTopic.create(cluster);
    Stream.of("a", "b", "c").forEach(key -> topic.put(key, "1"));
    Member member = uncommitted(topic, "", protocol);
    pollUntil(() -> member.values.size() == 3);
    member.consumer.commitSync(
        Map.of(new TopicPartition(topic.name(), 0), new OffsetAndMetadata(1)));

    DescribeGroupResponse group =
        eventually()
            .until(
                () -> describe(topic.name()), described -> described.getPartitions(0).hasLagMs());

    assertThat(group.getProtocol())
        .isEqualTo(
            protocol.equals(CLASSIC)
                ? GroupProtocol.GROUP_PROTOCOL_KAFKA_CLASSIC
                : GroupProtocol.GROUP_PROTOCOL_KAFKA_CONSUMER);
    assertThat(group.getPartitions(0).getOwner())
        .isEqualTo(member.consumer.groupMetadata().memberId());
    assertThat(group.getPartitions(0).getLag()).isEqualTo(2);
    assertThat(group.getPartitions(0).getLagMs()).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {CLASSIC, KIP_848})
  void aPartitionWithoutACommitHasLagOnlyWhereTheGroupIsToReadIt(String protocol) {
    String topic = newTopic(2);
    String assigning = topic + " by hand";
    var first = Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(0));
    consumer("group.id", assigning).commitSync(first);
    Member member = new Member(topic, protocol, "enable.auto.commit", "false").reading(topic);
    pollUntil(() -> member.owned.size() == 2);
    member.consumer.commitSync(first);
    awaitDescribed(topic, 0, 1);

    member.close();
    cluster
        .admin("n1")
        .addPartitions(AddPartitionsRequest.newBuilder().setName(topic).setPartitions(3).build());

    awaitDescribed(topic, 0, 2);
    awaitDescribed(assigning, 0);
  }

  private static void awaitDescribed(String group, Integer... partitions) {
    eventually()
        .ignoreExceptions()
        .untilAsserted(
            () ->
                assertThat(describe(group).getPartitionsList())
                    .map(DescribeGroupResponse.Partition::getPartition)
                    .containsExactly(partitions));
  }

  @Test
  void bothProtocolsSeeTheOffsetThatEitherCommitted() {
    KeyedTopic topic = KeyedTopic.create(cluster);
    Stream.of("a", "b", "c").forEach(key -> topic.put(key, "1"));
    var partition = new TopicPartition(topic.name(), 0);
    KafkaConsumer<String, String> consumer =
        consumer("group.id", topic.name(), "group.instance.id", "never-joins");

    consumer.commitSync(Map.of(partition, new OffsetAndMetadata(2, "note")));
    Position seen =
        groups()
            .fetchOffsets(FetchOffsetsRequest.newBuilder().setGroup(topic.name()).build())
            .getOffsets(0)
            .getPosition();
    assertThat(seen.getOffset()).isEqualTo(2);
    assertThat(describe(topic.name()).getPartitions(0).getLag()).isEqualTo(1);

    var reset = CommitOffsetsRequest.newBuilder().setGroup(topic.name());
    reset.addOffsetsBuilder().setPosition(seen.toBuilder().setOffset(1));
    groups().commitOffsets(reset.build());
    assertThat(consumer.committed(Set.of(partition))).containsValue(new OffsetAndMetadata(1));
  }

  @Test
  void aTransactionsOffsetIsUnstableUntilItEndsAndAFormerMemberAddsNone() throws Exception {
    String topic = newTopic(1);
    Member member = new Member(topic, KIP_848, "enable.auto.commit", "false").reading(topic);
    pollUntil(() -> !member.owned.isEmpty());
    ConsumerGroupMetadata identity = member.consumer.groupMetadata();
    var offsets = Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(7));
    KafkaProducer<String, String> producer = producer("transactional.id", topic);
    producer.initTransactions();
    producer.beginTransaction();
    producer.sendOffsetsToTransaction(offsets, identity);
    assertThat(stableOffset(topic).errorCode()).isEqualTo(Errors.UNSTABLE_OFFSET_COMMIT.code());
    producer.commitTransaction();
    assertThat(stableOffset(topic).committedOffset()).isEqualTo(7);

    member.close();
    producer.beginTransaction();

    assertThatThrownBy(() -> producer.sendOffsetsToTransaction(offsets, identity))
        .isInstanceOf(CommitFailedException.class);
  }

  /** It is asked for four times over, and must be answered once. */
  private OffsetFetchResponsePartitions stableOffset(String topic) throws IOException {
    var partitions =
        new OffsetFetchRequestTopics().setName(topic).setPartitionIndexes(List.of(0, 0));
    var group = new OffsetFetchRequestGroup().setGroupId(topic).setTopics(List.of(partitions));
    var request =
        new OffsetFetchRequestData().setRequireStable(true).setGroups(List.of(group, group));
    var response =
        connectTo(coordinatorOf(CoordinatorType.GROUP, topic))
            .call(request, 8, OffsetFetchResponseData.class);
    return getOnlyElement(getOnlyElement(getOnlyElement(response.groups()).topics()).partitions());
  }

  @Test
  void anAddedPartitionIsReadFromItsStartByAGroupThatBeginsAtTheEnd() {
    String topic = newTopic(1);
    cluster.log("n1").produce(PlainCalls.batch(topic, "before the group").build());
    Member member =
        new Member(topic, CLASSIC, "auto.offset.reset", "latest", "metadata.max.age.ms", "100")
            .reading(topic);
    pollUntil(() -> !member.owned.isEmpty());

    cluster
        .admin("n1")
        .addPartitions(AddPartitionsRequest.newBuilder().setName(topic).setPartitions(2).build());
    cluster.awaitInSync(topic);
    cluster.log("n1").produce(PlainCalls.batch(topic, "in the new one").setPartition(1).build());

    pollUntil(() -> !member.values.isEmpty());
    assertThat(member.values).containsExactly("in the new one");
  }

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
    assertThat(List.of("reading", "late")).noneMatch(KafkaGroupsTest::hasMissedDelete);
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

  private Member uncommitted(KeyedTopic topic, String groupSuffix, String protocol) {
    return new Member(topic.name() + groupSuffix, protocol, "enable.auto.commit", "false")
        .reading(topic.name());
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

  @Test
  void theMetadataOfAnOffsetComesBackFromABackup(@TempDir Path directory) throws IOException {
    String topic = newTopic(2);
    var offsets =
        Map.of(
            new TopicPartition(topic, 0), new OffsetAndMetadata(0),
            new TopicPartition(topic, 1), new OffsetAndMetadata(0, "stream time \u591c"));
    consumer("group.id", topic).commitSync(offsets);

    backUpAndRestore(topic, directory);

    assertThat(consumer("group.id", topic).committed(offsets.keySet())).isEqualTo(offsets);
  }

  private static void backUpAndRestore(String topic, Path directory) throws IOException {
    Path file = directory.resolve("backup");
    try (Lockstep lockstep =
        Lockstep.builder().servers(cluster.servers()).timeout(LocalCluster.PATIENCE).build()) {
      lockstep.backups().write(file, Set.of(topic), (stage, done, total) -> {});
      lockstep.admin().deleteTopic(topic);
      lockstep.backups().restore(file, RestoreOptions.everything(), (stage, done, total) -> {});
    }
  }

  private String groupAt(String node) throws Exception {
    for (int number = 0; number < 1000; number++) {
      if (coordinatorOf(CoordinatorType.GROUP, "group-" + number).equals(node)) {
        return "group-" + number;
      }
    }
    throw new AssertionError(node + " coordinates no group");
  }

  private void pollUntil(BooleanSupplier condition) {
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

  private static DescribeGroupResponse describe(String group) {
    return groups().describeGroup(DescribeGroupRequest.newBuilder().setGroup(group).build());
  }

  private static GroupsGrpc.GroupsBlockingStub groups() {
    return GroupsGrpc.newBlockingStub(cluster.channel(cluster.anyRunning()));
  }
}
