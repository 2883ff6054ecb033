package dev.lockstep.client.routing;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.PartitionRoute;
import dev.lockstep.api.v1.TopicRoute;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The best that is known of where one topic is served, kept up to date in place. A later topic of
 * the same name gets an object of its own. Reading takes no lock.
 */
public final class TopicRoutes {
  private static final class Partition {
    /** Stays set through an election: the last leader is still the best node to try. */
    volatile @Nullable String leader;

    volatile boolean leaderless = true;
    volatile List<String> replicas = List.of();
    long term;

    /** What the replicas were until that time. */
    List<String> formerReplicas = List.of();

    long replacedNanos;
  }

  private final NodeConnections nodes;
  private final String name;
  private final String id;
  private final List<Partition> partitions = new CopyOnWriteArrayList<>();
  private volatile int maxMessageBytes;
  private volatile boolean deleted;

  TopicRoutes(NodeConnections nodes, TopicRoute first) {
    this.nodes = nodes;
    this.name = first.getTopic();
    this.id = first.getTopicId();
    merge(first);
  }

  public String name() {
    return name;
  }

  public String id() {
    return id;
  }

  public int partitionCount() {
    return partitions.size();
  }

  public List<TopicPartition> partitions() {
    return IntStream.range(0, partitions.size())
        .mapToObj(i -> new TopicPartition(name, i))
        .toList();
  }

  public int maxMessageBytes() {
    return maxMessageBytes;
  }

  public boolean isDeleted() {
    return deleted;
  }

  public @Nullable NodeConnection leader(int partition) {
    String leader = partitions.get(partition).leader;
    return leader == null ? null : nodes.named(leader);
  }

  /** Whether a write stands a good chance right now. */
  public boolean isServed(int partition) {
    NodeConnection leader = leader(partition);
    return leader != null && !leader.isUnreachable() && !partitions.get(partition).leaderless;
  }

  /** The node of this name, if it holds a copy of the partition. */
  public @Nullable NodeConnection replica(int partition, String node) {
    return partitions.get(partition).replicas.contains(node) ? nodes.named(node) : null;
  }

  /**
   * Whether the node has been among the partition's replicas since that time. After a move, the
   * answer of a node that is behind may at once replace that of one which knows.
   */
  synchronized boolean hasListed(int partition, String node, long sinceNanos) {
    if (partition >= partitions.size()) {
      return false;
    }
    Partition route = partitions.get(partition);
    return route.replicas.contains(node)
        || (route.formerReplicas.contains(node) && route.replacedNanos - sinceNanos >= 0);
  }

  /**
   * Takes the leader that a refusal names, if any. A hint has no term, so any route outranks it.
   */
  public void followHint(int partition, ErrorDetail refusal) {
    if (!refusal.getLeader().getAddress().isEmpty()) {
      nodes.learn(refusal.getLeader());
      partitions.get(partition).leader = refusal.getLeader().getNode();
    }
  }

  /** The likeliest reason why the partition is not served, given the last failure seen, if any. */
  public LockstepException explain(int partition, @Nullable LockstepException last) {
    Partition route = partitions.get(partition);
    NodeConnection leader = leader(partition);
    LockstepException cause = last;
    if (leader == null || route.leaderless) {
      cause =
          ErrorTranslator.noLeader(
              "The partition has no leader: an election is under way, or a majority is down or may not vote. `lockstep topic describe` says which.",
              last);
    } else if (cause == null) {
      cause = ErrorTranslator.noResponse(leader);
    }
    return nodes.explain(cause, route.replicas);
  }

  public boolean isLeaderless(int partition) {
    return leader(partition) == null || partitions.get(partition).leaderless;
  }

  public LockstepException deletion() {
    return ErrorTranslator.deleted(name);
  }

  void markDeleted() {
    deleted = true;
  }

  synchronized void merge(TopicRoute answer) {
    maxMessageBytes = answer.getMaxMessageBytes();
    int added = Math.max(0, answer.getPartitionsCount() - partitions.size());
    List<Partition> fresh = Stream.generate(Partition::new).limit(added).toList();
    for (int i = 0; i < answer.getPartitionsCount(); i++) {
      int known = partitions.size();
      merge(i < known ? partitions.get(i) : fresh.get(i - known), answer.getPartitions(i));
    }
    partitions.addAll(fresh);
  }

  private static void merge(Partition known, PartitionRoute answer) {
    if (answer.getLeader().isEmpty()) {
      // A node that is cut off knows no leader either, so this never displaces one.
      known.leaderless |= answer.getTerm() >= known.term;
    } else if (answer.getTerm() >= known.term) {
      known.term = answer.getTerm();
      known.leader = answer.getLeader();
      known.leaderless = false;
    }
    if (!known.replicas.equals(answer.getReplicasList())) {
      known.formerReplicas = known.replicas;
      known.replacedNanos = System.nanoTime();
      known.replicas = List.copyOf(answer.getReplicasList());
    }
  }
}
