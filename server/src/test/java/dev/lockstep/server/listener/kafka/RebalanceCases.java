package dev.lockstep.server.listener.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Sets;
import dev.lockstep.api.v1.AddPartitionsRequest;
import dev.lockstep.api.v1.HeartbeatRequest;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.PlainCalls;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InconsistentGroupProtocolException;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How the members of each protocol come by their partitions. */
abstract class RebalanceCases extends WithKafkaMembers {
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
}
