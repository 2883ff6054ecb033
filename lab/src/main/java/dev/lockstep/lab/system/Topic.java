package dev.lockstep.lab.system;

import com.google.common.collect.ImmutableMap;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A topic with three replicas, in either system. Closing it deletes it. */
public interface Topic extends AutoCloseable {
  int REPLICAS = 3;

  /** Both systems know these by the same names. */
  ImmutableMap<String, String> HOLD =
      ImmutableMap.of("cleanup.policy", "compact", "min.compaction.lag.ms", "86400000");

  ImmutableMap<String, String> RELEASE = ImmutableMap.of("min.compaction.lag.ms", "0");

  /** The system's own Java producer: idempotent, and acknowledged by its safest usual rule. */
  interface Writer extends AutoCloseable {
    /** Blocks while the client's buffer is full. The arrays may be reused once it returns. */
    void send(byte @Nullable [] key, byte[] value, Outcome outcome);

    /** Waits for the outcome of everything sent. */
    void flush();

    @Override
    void close();
  }

  /** The system's own transactional producer. */
  interface Committer extends AutoCloseable {
    /** Writes one value to each partition in a transaction, and waits for the commit. */
    void commit(List<byte[]> values);

    @Override
    void close();
  }

  /** Told, on the client's thread, that a record was acknowledged or has failed. */
  interface Outcome {
    void settled(@Nullable Throwable failure);
  }

  /** The system's own Java consumer, on all partitions from their beginnings. */
  interface Reader extends AutoCloseable {
    void poll(Duration timeout, Sink sink);

    @Override
    void close();
  }

  /** Takes the records that were read, in order for each partition. */
  interface Sink {
    void accept(int partition, byte[] value);
  }

  int partitions();

  Writer writer(Goal goal);

  Committer committer();

  Reader reader();

  /** The names of the nodes with partition 0: its leader, then its followers. */
  List<String> replicasOfFirstPartition();

  /** Waits until each partition has a leader and every replica has everything. */
  void awaitReplicated();

  /** The same under load, when a replica in sync may lack the last few records. */
  void awaitInSync();

  /** Makes it a compacted topic in which no record is old enough to be compacted. */
  void holdCompaction();

  /** Makes all that is written so far eligible for compaction, with the help of one more record. */
  void sealWith(Runnable writeOne);

  /** Ends the hold, and waits until partition 0 is clean below the offset. */
  void compactTo(long offset);

  @Override
  void close();
}
