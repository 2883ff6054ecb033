package dev.lockstep.client.admin;

import java.util.List;
import java.util.Optional;

/**
 * The cluster as the node that answered sees it.
 *
 * @param controller the node that leads the metadata group, if any does
 * @param nodes ordered by name
 * @param leaderlessPartitions those that take no writes
 * @param underReplicatedPartitions those with a replica that is not in sync
 * @param heldPartitions those whose compaction waits for a replica
 * @param damagedPartitions those with a damaged replica
 * @param troubled the first 1,000 that are damaged or held, or fail to compact; damaged first
 */
public record ClusterStatus(
    String clusterId,
    Optional<String> controller,
    List<Node> nodes,
    int topics,
    int partitions,
    int leaderlessPartitions,
    int underReplicatedPartitions,
    int heldPartitions,
    int damagedPartitions,
    List<TroubledPartition> troubled) {
  /** A partition that an operator should look at. */
  public record TroubledPartition(String topic, TopicStatus.Partition status) {}

  /**
   * The state of one node.
   *
   * @param incarnation chosen at random when the node first used its data directory
   * @param replicas how many partition replicas are placed on it
   * @param leaders how many partitions it leads
   */
  public record Node(
      String name,
      String incarnation,
      String address,
      String peerAddress,
      boolean up,
      int replicas,
      int leaders) {}
}
