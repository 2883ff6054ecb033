package dev.lockstep.server.cluster;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;

/** How many replicas a topic gets, may have, and needs to be safe. */
public final class ReplicationFactor {
  /** The fewest that survive the loss of a node. */
  private static final int DEFAULT = 3;

  private ReplicationFactor() {}

  public static int byDefault(ClusterMetadata metadata) {
    return Math.min(DEFAULT, nodesOf(metadata));
  }

  /** Whether the cluster chooses the topic's number, which is then {@link #byDefault}. */
  public static boolean isAutomatic(TopicRecord topic) {
    return topic.getName().equals(Coordination.TOPIC);
  }

  /**
   * Whether the partition lacks a replica, and one more failure would stop it. Nobody has chosen to
   * keep an internal one on fewer than three nodes, so until it is on three it lacks some.
   */
  public static boolean isAtRisk(Partition partition, long replicasInSync) {
    TopicRecord topic = partition.topic();
    return replicasInSync < (isAutomatic(topic) ? DEFAULT : topic.getReplication())
        && replicasInSync <= partition.members().size() / 2 + 1;
  }

  static void checkNodesSuffice(int replicas, ClusterMetadata metadata) {
    int nodes = nodesOf(metadata);
    if (replicas > nodes) {
      throw new ApiException(
          Reason.REASON_NOT_ENOUGH_NODES,
          "%s replicas need as many nodes, but the cluster has %s. Add nodes first, or ask for fewer."
              .formatted(replicas, nodes));
    }
  }

  static void checkRaise(TopicRecord topic, int replicas, ClusterMetadata metadata) {
    checkNodesSuffice(replicas, metadata);
    long total =
        metadata.topics().values().stream()
                .mapToLong(any -> (long) any.getPartitionsCount() * any.getReplication())
                .sum()
            + (long) topic.getPartitionsCount() * (replicas - topic.getReplication());
    if (total > (long) nodesOf(metadata) * metadata.maxReplicasPerNode()) {
      throw new ApiException(
          Reason.REASON_TOO_LARGE,
          "The cluster would have %s replicas, but each of its %s nodes holds at most %s. Add nodes, or delete topics."
              .formatted(total, nodesOf(metadata), metadata.maxReplicasPerNode()));
    }
  }

  /** By name: a node with a new disk is two members for a moment. */
  private static int nodesOf(ClusterMetadata metadata) {
    return (int) metadata.stayingMembers().stream().map(MemberIds::nameOf).distinct().count();
  }
}
