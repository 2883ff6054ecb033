package dev.lockstep.lab.check;

import static java.util.stream.Collectors.toSet;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.HistoryEvent.WrongClocks;
import dev.lockstep.lab.history.OffsetQuery;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Acknowledged records of topics that are not compacted. */
public final class LossChecks {
  /** Clocks that are a second apart count as agreeing, at the stamp and again at the expiry. */
  private static final Duration CLOCK_TOLERANCE = Duration.ofSeconds(3);

  private LossChecks() {}

  /** Those that the partition no longer has, although they lie within its offsets. */
  public static Stream<Write> missing(History history) {
    return history.partitions().stream()
        .filter(partition -> !history.policyOf(partition).compacted())
        .flatMap(partition -> missing(history, partition));
  }

  private static Stream<Write> missing(History history, TopicPartition partition) {
    List<PartitionRead> kept = history.kept(partition);
    Set<Long> present =
        kept.stream().flatMap(copy -> copy.entries().stream()).map(ReadRecord::id).collect(toSet());
    long start =
        history.policyOf(partition).retention().isPresent()
            ? kept.stream().mapToLong(PartitionRead::startOffset).min().orElse(0)
            : Long.MIN_VALUE;
    return history
        .acknowledged(partition)
        .filter(write -> write.offset() >= start && !present.contains(write.id()));
  }

  static void lostWrites(History history, Findings found) {
    missing(history).forEach(write -> found.add("Nobody has %s.", write));
    history.partitions().forEach(partition -> expiredTooSoon(history, partition, found));
  }

  private static void expiredTooSoon(History history, TopicPartition partition, Findings found) {
    Optional<Duration> retention = history.policyOf(partition).retention();
    long keptMs = retention.map(t -> t.minus(CLOCK_TOLERANCE).toMillis()).orElse(Long.MAX_VALUE);
    var firstSeenAt = new TreeMap<Long, Long>();
    history
        .queries(OffsetQuery.QueryType.START, partition)
        .forEach(query -> firstSeenAt.merge(query.offset(), query.answeredAt(), Math::min));

    for (Write write : history.acknowledged(partition).toList()) {
      Map.Entry<Long, Long> gone = firstSeenAt.higherEntry(write.offset());
      long age = gone == null ? Long.MAX_VALUE : gone.getValue() - write.sentAt();
      if (age < keptMs && clocksWereRight(history, write.sentAt(), write.sentAt() + age)) {
        found.add("Only %s ms after it was sent, %s was gone.", age, write);
      }
    }
  }

  /** Nothing is promised of ages while the clocks of a majority are wrong. */
  private static boolean clocksWereRight(History history, long from, long to) {
    return history.all(WrongClocks.class).stream()
        .noneMatch(span -> span.from() <= to && from <= span.to());
  }
}
