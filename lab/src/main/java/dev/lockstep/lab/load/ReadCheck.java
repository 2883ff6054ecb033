package dev.lockstep.lab.load;

import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.system.Topic;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;

/** Fails the run unless each record comes back unchanged, once, and in order in its partition. */
public final class ReadCheck {
  private static final Duration POLL = Duration.ofMillis(100);

  private final Values values;
  private final long expected;
  private final BitSet compactedAway;
  private final BitSet seen = new BitSet();
  private final long[] latest;
  private long count;

  ReadCheck(Values values, int partitions, long expected) {
    this(values, partitions, expected, new BitSet());
  }

  ReadCheck(Values values, int partitions, long expected, BitSet compactedAway) {
    this.compactedAway = compactedAway;
    seen.or(compactedAway);
    count = compactedAway.cardinality();
    this.values = values;
    this.expected = expected;
    latest = new long[partitions];
    Arrays.fill(latest, -1);
  }

  /** Reads the whole topic with a new consumer, and returns how long that took. */
  public static Duration readBack(Topic topic, Values values, long records) {
    return readBack(topic, values, records, new BitSet());
  }

  /** The same, where the records with some sequence numbers must be gone. */
  public static Duration readBack(Topic topic, Values values, long records, BitSet compactedAway) {
    var check = new ReadCheck(values, topic.partitions(), records, compactedAway);
    try (Topic.Reader reader = topic.reader()) {
      long start = System.nanoTime();
      check.drain(reader, check::accept, Waiting.PATIENCE);
      return Duration.ofNanos(System.nanoTime() - start);
    }
  }

  /** The sink must pass every record to {@link #accept}. */
  void drain(Topic.Reader reader, Topic.Sink sink, Duration patience) {
    long progressAt = System.nanoTime();
    while (count < expected) {
      long before = count;
      reader.poll(POLL, sink);
      if (count > before) {
        progressAt = System.nanoTime();
      } else if (System.nanoTime() - progressAt > patience.toNanos()) {
        throw mismatch("record " + seen.nextClearBit(0) + " was acknowledged but never came back");
      }
    }
  }

  /** Returns the record's sequence number. */
  long accept(int partition, byte[] value) {
    long sequence = values.sequenceOf(value);
    if (sequence < 0 || sequence >= expected) {
      throw mismatch("partition " + partition + " holds a value that was not sent");
    }
    if (seen.get((int) sequence)) {
      String fault = compactedAway.get((int) sequence) ? "outlived compaction" : "came back twice";
      throw mismatch("record " + sequence + " " + fault);
    }
    if (sequence < latest[partition]) {
      throw mismatch(
          "record " + sequence + " came after " + latest[partition] + " in its partition");
    }
    seen.set((int) sequence);
    latest[partition] = sequence;
    count++;
    return sequence;
  }

  private static LabException mismatch(String problem) {
    return new LabException("What was read is not what was written: " + problem + ".");
  }
}
