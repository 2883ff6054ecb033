package dev.lockstep.lab.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Ints;
import java.util.List;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData.JoinGroupRequestProtocol;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData.MemberIdentity;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData.SyncGroupRequestAssignment;

/** A member of a classic group, and its requests. The instance id is null unless it is static. */
record Member(String group, String id, String instanceId, int generation) {
  /** Not "consumer", so that subscriptions and assignments may be any bytes. */
  static final String PROTOCOL_TYPE = "workers";

  private static final int TIMEOUT_MS = 60_000;

  /** Returns once the group has a coordinator. */
  static Member outsider(Conversation talk, String group) {
    talk.ask("coordinator", new FindCoordinatorRequestData().setKey(group));
    return new Member(group, "", null, -1);
  }

  Member withId(String other) {
    return new Member(group, other, instanceId, generation);
  }

  Member withInstanceId(String other) {
    return new Member(group, id, other, generation);
  }

  Member inGeneration(int other) {
    return new Member(group, id, instanceId, other);
  }

  Member after(JoinGroupResponseData joined) {
    return new Member(group, joined.memberId(), instanceId, joined.generationId());
  }

  JoinGroupRequestData join(String... protocols) {
    var request =
        new JoinGroupRequestData()
            .setGroupId(group)
            .setMemberId(id)
            .setGroupInstanceId(instanceId)
            .setProtocolType(PROTOCOL_TYPE)
            .setSessionTimeoutMs(TIMEOUT_MS)
            .setRebalanceTimeoutMs(TIMEOUT_MS);
    for (String name : protocols) {
      request
          .protocols()
          .add(new JoinGroupRequestProtocol().setName(name).setMetadata(name.getBytes(UTF_8)));
    }
    return request;
  }

  /** Each of the members is assigned its position in the list. */
  SyncGroupRequestData sync(String protocol, Member... members) {
    var request =
        new SyncGroupRequestData()
            .setGroupId(group)
            .setMemberId(id)
            .setGroupInstanceId(instanceId)
            .setGenerationId(generation)
            .setProtocolType(PROTOCOL_TYPE)
            .setProtocolName(protocol);
    for (Member member : members) {
      request
          .assignments()
          .add(
              new SyncGroupRequestAssignment()
                  .setMemberId(member.id)
                  .setAssignment(Ints.toByteArray(request.assignments().size())));
    }
    return request;
  }

  HeartbeatRequestData heartbeat() {
    return new HeartbeatRequestData()
        .setGroupId(group)
        .setMemberId(id)
        .setGroupInstanceId(instanceId)
        .setGenerationId(generation);
  }

  LeaveGroupRequestData leave(Conversation talk) {
    var request = new LeaveGroupRequestData().setGroupId(group);
    return instanceId == null && talk.random.nextBoolean()
        ? request.setMemberId(id)
        : request.setMembers(
            List.of(new MemberIdentity().setMemberId(id).setGroupInstanceId(instanceId)));
  }

  OffsetCommitRequestData commit(Topic topic, int partition, long offset, String metadata) {
    return new OffsetCommitRequestData()
        .setGroupId(group)
        .setMemberId(id)
        .setGroupInstanceId(instanceId)
        .setGenerationIdOrMemberEpoch(generation)
        .setTopics(
            List.of(
                new OffsetCommitRequestTopic()
                    .setName(topic.name())
                    .setTopicId(topic.id())
                    .setPartitions(
                        List.of(
                            new OffsetCommitRequestPartition()
                                .setPartitionIndex(partition)
                                .setCommittedOffset(offset)
                                .setCommittedLeaderEpoch(0)
                                .setCommittedMetadata(metadata)))));
  }

  /** Without partitions it asks for those of every topic. */
  OffsetFetchRequestData fetchOffsets(Conversation talk, Topic topic, Integer... partitions) {
    boolean all = partitions.length == 0;
    if (talk.random.nextBoolean()) {
      return new OffsetFetchRequestData()
          .setGroupId(group)
          .setTopics(
              all
                  ? null
                  : List.of(
                      new OffsetFetchRequestTopic()
                          .setName(topic.name())
                          .setPartitionIndexes(List.of(partitions))));
    }
    return new OffsetFetchRequestData()
        .setGroups(
            List.of(
                new OffsetFetchRequestGroup()
                    .setGroupId(group)
                    .setTopics(
                        all
                            ? null
                            : List.of(
                                new OffsetFetchRequestTopics()
                                    .setName(topic.name())
                                    .setTopicId(topic.id())
                                    .setPartitionIndexes(List.of(partitions))))));
  }

  DescribeGroupsRequestData describeGroup() {
    return new DescribeGroupsRequestData().setGroups(List.of(group));
  }

  DeleteGroupsRequestData deleteGroup() {
    return new DeleteGroupsRequestData().setGroupsNames(List.of(group));
  }
}
