package dev.lockstep.lab.rig;

import com.google.common.collect.ImmutableList;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.Policy;
import dev.lockstep.lab.history.Recorder;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Three nodes of one system with one partition on all of them. What differs between the systems is
 * here; signals, power and the network are the {@link Rack}'s, and the same for both.
 */
public interface Rig extends AutoCloseable {
  TopicPartition PARTITION = new TopicPartition("lab", 0);

  /** Clusters here are short-lived, and on few cores the optimizing compiler doubles a start. */
  ImmutableList<String> JVM = ImmutableList.of("-XX:TieredStopAtLevel=1");

  /** How long a question may wait for one node. */
  Duration ANSWER_TIMEOUT = Duration.ofSeconds(5);

  /** A record in a node's files, with the leader epoch or Raft term in which it was appended. */
  record Stored(Entry entry, long epoch) {}

  void createTopic(Policy policy);

  /** The system's own Java producer. */
  Pen newPen(String name, Recorder recorder);

  Transactor newTransactor(String id);

  /** Changes settings of the topic that both systems know by the same names. */
  void alterTopic(Map<String, String> settings);

  /** Whether compaction there is done with a transaction of one record, and with its marker. */
  boolean hasCleanedTransactionAt(String node, long offset);

  /** What this node believes. It must be awake, and throws if it cannot say. */
  Belief ask(String node);

  /** What this node's own copy gives a consumer of committed records. It must be awake. */
  List<Entry> served(String node);

  /** What is in the node's files, committed or not. It need not be running. */
  List<Stored> stored(String node);

  /** Asks for it, and does not wait. */
  void moveLeadership(String to);

  /** Does what an operator must before a node with an empty disk can start. */
  void prepareEmptyDisk(String node);

  /** Does what an operator can for a partition that has stopped for lack of replicas. */
  void recover();

  @Override
  void close();
}
