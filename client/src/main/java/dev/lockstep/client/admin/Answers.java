package dev.lockstep.client.admin;

import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.api.v1.DescribeClusterResponse;
import dev.lockstep.api.v1.DescribeTopicResponse;
import dev.lockstep.api.v1.NodeStatus;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.ReplicaStatus;
import java.util.Optional;
import java.util.OptionalLong;

/** Copies the admin service's answers into the client's own types. */
final class Answers {
  private Answers() {}

  static Topic topic(dev.lockstep.api.v1.Topic topic) {
    return new Topic(
        topic.getName(),
        topic.getId(),
        topic.getPartitions(),
        topic.getReplicas(),
        ImmutableSortedMap.copyOf(topic.getSettingsMap()));
  }

  static TopicStatus topicStatus(DescribeTopicResponse answer) {
    return new TopicStatus(
        topic(answer.getTopic()),
        answer.getPartitionsList().stream().map(Answers::partition).toList());
  }

  static ClusterStatus clusterStatus(DescribeClusterResponse answer) {
    return new ClusterStatus(
        answer.getClusterId(),
        unlessEmpty(answer.getController()),
        answer.getNodesList().stream().map(Answers::node).toList(),
        answer.getTopics(),
        answer.getPartitions(),
        answer.getLeaderlessPartitions(),
        answer.getUnderReplicatedPartitions());
  }

  private static TopicStatus.Partition partition(PartitionStatus status) {
    return new TopicStatus.Partition(
        status.getPartition(),
        unlessEmpty(status.getLeader()),
        status.getPreferredLeader(),
        status.getTerm(),
        optional(status.hasStartOffset(), status.getStartOffset()),
        optional(status.hasEndOffset(), status.getEndOffset()),
        status.getFailuresTolerated(),
        status.getReplicasList().stream().map(Answers::replica).toList());
  }

  private static TopicStatus.Replica replica(ReplicaStatus status) {
    return new TopicStatus.Replica(
        status.getNode(),
        optional(status.hasEndOffset(), status.getEndOffset()),
        optional(status.hasLag(), status.getLag()),
        status.getInSync());
  }

  private static ClusterStatus.Node node(NodeStatus status) {
    return new ClusterStatus.Node(
        status.getName(),
        status.getIncarnation(),
        status.getAddress(),
        status.getPeerAddress(),
        status.getUp(),
        status.getReplicas(),
        status.getLeaders());
  }

  private static Optional<String> unlessEmpty(String name) {
    return name.isEmpty() ? Optional.empty() : Optional.of(name);
  }

  private static OptionalLong optional(boolean present, long value) {
    return present ? OptionalLong.of(value) : OptionalLong.empty();
  }
}
