package dev.lockstep.client.admin;

import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * The cluster as the node that answered sees it.
 *
 * @param controller the node that leads the metadata Raft group, if any does
 * @param nodes ordered by name
 * @param partitions those of the users' topics; the other counts include those of
 *     {@code @coordinators}
 * @param leaderlessPartitions those that take no writes
 * @param underReplicatedPartitions those with a replica that is not in sync
 * @param heldPartitions those whose compaction waits for a replica
 * @param damagedPartitions those with a replica that is damaged or abstains from voting
 * @param troubled the first 1,000 that are damaged or held, or fail to compact; damaged first
 * @param atRiskPartitions those that lack a replica and that one more failure would stop; those
 *     that store consumer groups and transactions count until they have three replicas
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
    List<TroubledPartition> troubled,
    List<Move> moves,
    int atRiskPartitions) {

  /** With no partition at risk. */
  public ClusterStatus(
      String clusterId,
      Optional<String> controller,
      List<Node> nodes,
      int topics,
      int partitions,
      int leaderlessPartitions,
      int underReplicatedPartitions,
      int heldPartitions,
      int damagedPartitions,
      List<TroubledPartition> troubled,
      List<Move> moves) {
    this(
        clusterId,
        controller,
        nodes,
        topics,
        partitions,
        leaderlessPartitions,
        underReplicatedPartitions,
        heldPartitions,
        damagedPartitions,
        troubled,
        moves,
        0);
  }

  /** A node's place in its cluster, apart from whether it is up. */
  public enum Standing {
    /** Also any that this version has no name for. */
    ACTIVE,
    /** Down for so long that spare nodes take its replicas. */
    ABSENT,
    EVICTED,
    /** It is being decommissioned. */
    DRAINING,
    /** The old disk of a node that has come back with another, until its replicas are rebuilt. */
    REPLACED
  }

  /** Why a partition is moving. */
  public enum MoveCause {
    /** The node's release does not say, or this version has no name for it. */
    UNKNOWN,
    /** By {@link MoveAdmin#start}, or by a Kafka client. */
    REQUESTED,
    /** To even out the nodes, or to spread the partition over racks. */
    BALANCE,
    /** It lacks a replica, or has one on a node that is absent, evicted or replaced. */
    REPAIR,
    DECOMMISSION,
    /** It has more replicas than its topic asks for. */
    SURPLUS;

    /** Whether {@link MoveAdmin#cancel} stops such a move. */
    public boolean isCancellable() {
      return this == REQUESTED || this == BALANCE;
    }
  }

  /**
   * A reassignment of a partition's replicas that is under way. Either list may be empty.
   *
   * @param totalBytes the partition's size, once for each node that gets a replica
   * @param bytesPerSecond over the last seconds; 0 if nothing is being copied
   * @param timeLeft at that rate
   * @param blocked why it cannot go on for now
   * @param stopping it is cancelled or abandoned, and the partition's leader has yet to confirm
   *     that
   */
  public record Move(
      TopicPartition partition,
      List<String> from,
      List<String> to,
      long copiedBytes,
      long totalBytes,
      MoveCause cause,
      long bytesPerSecond,
      Optional<Duration> timeLeft,
      Optional<String> blocked,
      boolean stopping) {
    /** A move of which only the bytes are known. */
    public Move(
        TopicPartition partition,
        List<String> from,
        List<String> to,
        long copiedBytes,
        long totalBytes) {
      this(
          partition,
          from,
          to,
          copiedBytes,
          totalBytes,
          MoveCause.UNKNOWN,
          0,
          Optional.empty(),
          Optional.empty(),
          /* stopping= */ false);
    }
  }

  /** A partition that an operator should look at. */
  public record TroubledPartition(String topic, TopicStatus.Partition status) {}

  /**
   * The state of one node.
   *
   * @param incarnation chosen at random when the node first used its data directory
   * @param replicas how many partition replicas are placed on it
   * @param leaders how many partitions it leads
   * @param version the release that it runs, or last ran
   * @param diskUsedBytes of its data directory's file system; empty if it did not say
   * @param diskFreeBytes what it may still write there
   * @param refillingReplicas present while it fills a new disk: how many replicas it has yet to
   *     rebuild. Until then its old disk is listed too, as {@code REPLACED}.
   */
  public record Node(
      String name,
      String incarnation,
      String address,
      String peerAddress,
      boolean up,
      int replicas,
      int leaders,
      Optional<String> rack,
      Standing standing,
      String version,
      OptionalLong diskUsedBytes,
      OptionalLong diskFreeBytes,
      OptionalInt refillingReplicas) {
    /** A node of whose disk nothing is known. */
    public Node(
        String name,
        String incarnation,
        String address,
        String peerAddress,
        boolean up,
        int replicas,
        int leaders,
        Optional<String> rack,
        Standing standing,
        String version) {
      this(
          name,
          incarnation,
          address,
          peerAddress,
          up,
          replicas,
          leaders,
          rack,
          standing,
          version,
          OptionalLong.empty(),
          OptionalLong.empty(),
          OptionalInt.empty());
    }
  }
}
