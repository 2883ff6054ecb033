package dev.lockstep.lab.driver;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.CleanupPolicy;
import dev.lockstep.lab.history.ReadRecord;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Three nodes of one system with one partition on all of them. What differs between the systems is
 * here; signals, power and the network are the {@link Testbed}'s, and the same for both.
 */
public interface PartitionDriver extends AutoCloseable {
  TopicPartition PARTITION = new TopicPartition("lab", 0);

  /** How long a question may wait for one node. */
  Duration ANSWER_TIMEOUT = Duration.ofSeconds(5);

  /** A record in a node's files, with the leader epoch or Raft term in which it was appended. */
  record StoredRecord(ReadRecord entry, long epoch) {}

  void createTopic(CleanupPolicy policy);

  ProducerDriver newProducer();

  TransactionDriver newTransactionDriver(String id);

  /** Changes settings of the topic that both systems know by the same names. */
  void alterTopic(Map<String, String> settings);

  /** Whether compaction there is done with a transaction of one record, and with its marker. */
  boolean hasCleanedTransactionAt(String node, long offset);

  /** This node's view. It must be responsive, and throws if it cannot say. */
  ReplicaView ask(String node);

  /** What this node's own copy gives a consumer of committed records. It must be responsive. */
  List<ReadRecord> served(String node);

  /** What is in the node's files, committed or not. It need not be running. */
  List<StoredRecord> stored(String node);

  /** Asks for it, and does not wait. */
  void moveLeadership(String to);

  /** Does what an operator must before a node with an empty disk can start. */
  void prepareEmptyDisk(String node);

  /** Does what an operator can for a partition that has stopped for lack of replicas. */
  void recover();

  @Override
  void close();
}
