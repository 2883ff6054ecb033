package dev.lockstep.lab.driver;

import com.google.common.collect.ImmutableMap;
import java.time.Duration;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntSupplier;

/** A topic with three replicas, in either system. Closing it deletes it. */
public interface Topic extends AutoCloseable {
  int REPLICAS = 3;

  /** Both systems know these by the same names. */
  ImmutableMap<String, String> HOLD =
      ImmutableMap.of("cleanup.policy", "compact", "min.compaction.lag.ms", "86400000");

  ImmutableMap<String, String> RELEASE = ImmutableMap.of("min.compaction.lag.ms", "0");

  /** The system's own Java consumer, on all partitions from their beginnings. */
  record Reader(BiConsumer<Duration, Sink> poll, Runnable closer) implements AutoCloseable {
    @Override
    public void close() {
      closer.run();
    }
  }

  /** A member of a consumer group, with default settings. It is for one thread. */
  record Member(Reader reader, IntSupplier assignedPartitions) {}

  /** Takes the records that were read, in order for each partition. */
  interface Sink {
    void accept(int partition, byte[] value);
  }

  String name();

  int partitions();

  /** Idempotent, and acknowledged by the system's safest usual rule. */
  ProducerDriver producer(ProducerProfile profile);

  TransactionDriver transactions();

  Reader reader();

  /** It joins the one group that reads this topic. */
  Member member();

  /** This topic, for clients with connections of their own. Close the original and not this. */
  Topic onNewConnections();

  /** The sum of its partitions' leader epochs or Raft terms. */
  long leaderEpochs();

  /** The names of the nodes with partition 0: its leader, then its followers. */
  List<String> replicasOfFirstPartition();

  /** Waits until each partition has a leader and every replica has everything. */
  void awaitReplicated();

  /** The same under load, when a replica in sync may lack the last few records. */
  void awaitInSync();

  /** What {@link #awaitInSync} waits for. It throws if the cluster cannot say. */
  boolean isInSync();

  /** Makes it a compacted topic in which no record is old enough to be compacted. */
  void holdCompaction();

  /** Makes all that is written so far eligible for compaction, with the help of one more record. */
  void sealWith(Runnable writeOne);

  /** Ends the hold, and waits until partition 0 is clean below the offset. */
  void compactTo(long offset);

  @Override
  void close();
}
