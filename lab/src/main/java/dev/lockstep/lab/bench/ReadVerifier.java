package dev.lockstep.lab.bench;

import dev.lockstep.lab.driver.Topic;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;

/** Fails the run unless each record comes back unchanged, once, and in order in its partition. */
final class ReadVerifier {
  private static final Duration POLL = Duration.ofMillis(100);

  private final Payloads values;
  private final long expected;

  /** The sequence numbers of the records that must be gone. */
  private final BitSet compactedAway;

  private final BitSet seen = new BitSet();
  private final long[] latest;
  private long count;

  ReadVerifier(Payloads values, int partitions, long expected, BitSet compactedAway) {
    this.compactedAway = compactedAway;
    seen.or(compactedAway);
    count = compactedAway.cardinality();
    this.values = values;
    this.expected = expected;
    latest = new long[partitions];
    Arrays.fill(latest, -1);
  }

  /** Reads the whole topic with a new consumer, and returns how long that took. */
  static Duration readBack(Topic topic, Payloads values, long records, BitSet compactedAway) {
    var check = new ReadVerifier(values, topic.partitions(), records, compactedAway);
    try (Topic.Reader reader = topic.reader()) {
      long start = System.nanoTime();
      check.drain(reader, check::accept, Waiting.TIMEOUT);
      return Duration.ofNanos(System.nanoTime() - start);
    }
  }

  /** Reads a topic that the senders have shared. Each has its index as its payloads' writer. */
  static void readBack(Topic topic, List<Sender> senders) {
    List<ReadVerifier> checks =
        senders.stream()
            .map(s -> new ReadVerifier(s.values(), topic.partitions(), s.sent(), new BitSet()))
            .toList();
    // A value of no sender's is refused by whichever check gets it.
    Topic.Sink sink =
        (partition, value) ->
            checks
                .get(Math.floorMod(Payloads.writerOf(value), checks.size()))
                .accept(partition, value);
    try (Topic.Reader reader = topic.reader()) {
      checks.forEach(check -> check.drain(reader, sink, Waiting.TIMEOUT));
    }
  }

  /** Reads in the background, and gives the listener each sequence number as it arrives. */
  static CompletableFuture<Void> follow(
      Topic topic, Payloads values, long records, LongConsumer arrived) {
    var check = new ReadVerifier(values, topic.partitions(), records, new BitSet());
    Topic.Sink sink = (partition, value) -> arrived.accept(check.accept(partition, value));
    return Background.run(
        "tail",
        () -> {
          try (Topic.Reader reader = topic.reader()) {
            check.drain(reader, sink, Waiting.TIMEOUT);
          }
        });
  }

  /** The sink must pass every record to {@link #accept}. */
  void drain(Topic.Reader reader, Topic.Sink sink, Duration timeout) {
    long progressAt = System.nanoTime();
    while (count < expected) {
      long before = count;
      reader.poll().accept(POLL, sink);
      if (count > before) {
        progressAt = System.nanoTime();
      } else if (System.nanoTime() - progressAt > timeout.toNanos()) {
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
