package dev.lockstep.client.admin;

import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.transactions.TransactionAdmin;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Manages topics and describes the cluster. Safe for many threads.
 *
 * <p>Each call blocks, retries through any node until the client's timeout, and throws {@link
 * LockstepException} if it fails. A change that fails with a retriable reason may still take
 * effect.
 */
public interface Admin {
  /** Creates a topic. The client's own retries never make this fail with {@code TOPIC_EXISTS}. */
  Topic createTopic(NewTopic topic);

  /** Every topic, ordered by name. */
  List<Topic> listTopics();

  /** As {@link #listTopics}, with sizes, for which every node is asked. */
  List<TopicSize> listTopicSizes();

  /** Reports each partition's leader and replicas, even while nodes are down. */
  TopicStatus describeTopic(String name);

  /** Gives some settings new values and returns others to their defaults, all or none. */
  Topic alterTopic(String name, Map<String, String> set, Set<String> reset);

  /** As {@link #alterTopic(String, Map, Set)}, and also as {@link #setReplicas}. */
  Topic alterTopic(String name, Map<String, String> set, Set<String> reset, int replicas);

  /**
   * Changes the replication factor, up or down. It returns once that is recorded; the replicas are
   * then made or removed while the topic is in use, as {@link #describeTopic} shows.
   */
  default Topic setReplicas(String name, int replicas) {
    return alterTopic(name, Map.of(), Set.of(), replicas);
  }

  /**
   * Raises the number of partitions to this total. Keys may then choose other partitions, so a
   * compacted topic that has held records is refused, with {@code WRONG_CLEANUP_POLICY}.
   */
  Topic addPartitions(String name, int total);

  /** Deletes a topic with its records. A retry never hits a later topic of the same name. */
  void deleteTopic(String name);

  /**
   * Transfers a partition's leadership to the replica on this node, once that is ready to serve.
   */
  void transferLeader(TopicPartition partition, String node);

  /**
   * Asks for a round of compaction in every partition. The request is durable: a round that an
   * absent replica blocks runs when that replica is back.
   */
  CompactionTickets compact(String topic);

  /**
   * Waits until those rounds have run.
   *
   * @return the topic as it is then
   * @throws LockstepException with the reason {@code TIMED_OUT}, naming what a round waits for
   */
  TopicStatus awaitCompaction(CompactionTickets tickets, Duration timeout);

  /**
   * Deletes the records below an offset, which is at most the end offset. The topic's {@code
   * cleanup.policy} must include {@code delete}.
   *
   * @return the lowest offset that can now be read
   */
  long trim(TopicPartition partition, long beforeOffset);

  /**
   * Has every replica read all its bytes, and compares them. It takes as long as that does: the
   * client's timeout bounds only the retries after a failure.
   *
   * @return the preferred leader first
   */
  List<ReplicaCheck> verify(TopicPartition partition);

  /** Reports the nodes and the health of all partitions, even while nodes are down. */
  ClusterStatus describeCluster();

  /**
   * Begins to reassign the node's replicas to others, and returns. Once it has none, it is removed
   * for good and stops; until then {@link #describeCluster} lists it.
   */
  void decommission(String node);

  /** Keeps a node that is still being drained. */
  void cancelDecommission(String node);

  /** What {@link #evict} would do. */
  Eviction planEviction(String node);

  /** Lets partitions go on without a node that is down. It is taken back when it returns. */
  Eviction evict(String node);

  /**
   * Plans an unclean recovery: what it would take to restart the partitions, and the metadata, that
   * have lost their quorum.
   */
  RecoveryPlan planRecovery();

  /**
   * Carries the plan out, unless what is lost has changed since. <b>This can lose acknowledged
   * records</b>, and removes the plan's lost nodes for good.
   */
  void recover(RecoveryPlan plan);

  MoveAdmin moves();

  /**
   * A node's settings, runtime, recent log, metrics and threads, with no records and no secrets. It
   * needs no quorum.
   */
  List<DiagnosticFile> diagnostics(String node);

  GroupAdmin groups();

  TransactionAdmin transactions();

  AccessAdmin access();

  AuditAdmin audit();
}
