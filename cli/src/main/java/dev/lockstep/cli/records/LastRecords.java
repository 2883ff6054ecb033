package dev.lockstep.cli.records;

import com.google.common.collect.Maps;
import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.records.TopicPartition;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.PriorityQueue;

/**
 * Finds where the last so many records begin. Compaction and aborted transactions leave gaps, so
 * offsets cannot be subtracted: it reads backwards, in windows that grow, and counts. Of several
 * partitions it always takes the record with the latest timestamp next.
 */
final class LastRecords {
  private static final int MIN_WINDOW = 16;

  /** How many records are held at once, in all partitions together. */
  private static final int MAX_HELD = 1 << 20;

  private final Consumer scout;
  private final int maxHeldPerPartition;
  private final Map<TopicPartition, Tail> tails = new LinkedHashMap<>();

  private record Mark(long offset, long timestampMs) {}

  /** One partition, as far back as it has been read. */
  private static final class Tail {
    final TopicPartition partition;
    final long startOffset;

    /** Read and not yet taken, in the order of the log. */
    final Deque<Mark> held = new ArrayDeque<>();

    long unreadBelow;
    long takenFrom;
    long window;

    Tail(TopicPartition partition, long startOffset, long stop) {
      this.partition = partition;
      this.startOffset = startOffset;
      unreadBelow = stop;
      takenFrom = stop;
    }

    boolean needsReading() {
      return held.isEmpty() && unreadBelow > startOffset;
    }
  }

  private LastRecords(Consumer scout, Map<TopicPartition, Long> stops) {
    this.scout = scout;
    maxHeldPerPartition = Math.max(MIN_WINDOW, MAX_HELD / stops.size());
    scout
        .beginningOffsets(stops.keySet())
        .forEach(
            (partition, start) ->
                tails.put(
                    partition,
                    new Tail(
                        partition, start, Math.max(start, stops.getOrDefault(partition, start)))));
  }

  /**
   * The offsets from which to read, for so many records below the stops or else all of them.
   *
   * @param scout a consumer whose assignment and positions may be changed
   */
  static Map<TopicPartition, Long> find(
      Consumer scout, Map<TopicPartition, Long> stops, long count) {
    return new LastRecords(scout, stops).take(count);
  }

  private Map<TopicPartition, Long> take(long count) {
    tails
        .values()
        .forEach(
            tail ->
                tail.window =
                    Longs.constrainToRange(count / tails.size(), MIN_WINDOW, maxHeldPerPartition));
    read(tails.values());
    var newestFirst =
        new PriorityQueue<>(
            Comparator.comparingLong((Tail tail) -> tail.held.getLast().timestampMs()).reversed());
    tails.values().stream().filter(tail -> !tail.held.isEmpty()).forEach(newestFirst::add);
    for (long left = count; left > 0 && !newestFirst.isEmpty(); left--) {
      Tail tail = newestFirst.remove();
      tail.takenFrom = tail.held.removeLast().offset();
      if (left > 1 && tail.needsReading()) {
        read(List.of(tail));
      }
      if (!tail.held.isEmpty()) {
        newestFirst.add(tail);
      }
    }
    return Maps.transformValues(tails, tail -> tail.takenFrom);
  }

  /** Reads until each holds a record, or has none left. */
  private void read(Collection<Tail> some) {
    List<Tail> due = some.stream().filter(Tail::needsReading).toList();
    while (!due.isEmpty()) {
      readWindows(due);
      due = due.stream().filter(Tail::needsReading).toList();
    }
  }

  private void readWindows(List<Tail> due) {
    var stops = new HashMap<TopicPartition, Long>();
    due.forEach(tail -> stops.put(tail.partition, tail.unreadBelow));
    scout.assign(stops.keySet());
    for (Tail tail : due) {
      tail.unreadBelow = Math.max(tail.startOffset, tail.unreadBelow - tail.window);
      scout.seek(tail.partition, tail.unreadBelow);
    }
    for (var read = new BoundedRead(scout, stops); !read.isFinished(); ) {
      read.poll().forEach(this::hold);
    }
    for (Tail tail : due) {
      tail.window =
          tail.held.size() < maxHeldPerPartition / 2
              ? LongMath.saturatedMultiply(tail.window, 2)
              : maxHeldPerPartition;
    }
  }

  /** What does not fit is read again with the next window. */
  private void hold(ConsumerRecord record) {
    Tail tail = Objects.requireNonNull(tails.get(record.topicPartition()));
    tail.held.addLast(new Mark(record.offset(), record.timestampMs()));
    if (tail.held.size() > maxHeldPerPartition) {
      tail.unreadBelow = tail.held.removeFirst().offset() + 1;
    }
  }
}
