package dev.lockstep.lab.check;

import static java.util.stream.Collectors.toSet;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Answer;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Reading;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Acknowledged records of topics that are not compacted. */
public final class Losses {
  /** Clocks that are a second apart count as agreeing, at the stamp and again at the expiry. */
  private static final Duration CLOCK_TOLERANCE = Duration.ofSeconds(3);

  private Losses() {}

  /** Those that the partition no longer has, although they lie within its offsets. */
  public static Stream<Write> missing(History history) {
    return history
        .partitions()
        .filter(partition -> !history.policyOf(partition).compacted())
        .flatMap(partition -> missing(history, partition));
  }

  private static Stream<Write> missing(History history, TopicPartition partition) {
    List<Reading> kept = history.kept(partition);
    Set<Long> present =
        kept.stream().flatMap(copy -> copy.entries().stream()).map(Entry::id).collect(toSet());
    long start =
        history.policyOf(partition).retention().isPresent()
            ? kept.stream().mapToLong(Reading::startOffset).min().orElse(0)
            : Long.MIN_VALUE;
    return history
        .acknowledged(partition)
        .filter(write -> write.offset() >= start && !present.contains(write.id()));
  }

  static Stream<String> lostWrites(History history) {
    return Stream.concat(
        missing(history).map(write -> "Nobody has " + write + "."),
        history.partitions().flatMap(partition -> expiredTooSoon(history, partition)));
  }

  private static Stream<String> expiredTooSoon(History history, TopicPartition partition) {
    long keptMs =
        history
            .policyOf(partition)
            .retention()
            .map(time -> time.minus(CLOCK_TOLERANCE).toMillis())
            .orElse(Long.MAX_VALUE);
    var firstSeenAt = new TreeMap<Long, Long>();
    history
        .answers(Answer.Question.START, partition)
        .forEach(answer -> firstSeenAt.merge(answer.offset(), answer.answeredAt(), Math::min));
    return history
        .acknowledged(partition)
        .flatMap(
            write ->
                Stream.ofNullable(firstSeenAt.higherEntry(write.offset()))
                    .filter(gone -> clocksWereRight(history, write.sentAt(), gone.getValue()))
                    .map(gone -> gone.getValue() - write.sentAt())
                    .filter(age -> age < keptMs)
                    .map(
                        age -> "Only %s ms after it was sent, %s was gone.".formatted(age, write)));
  }

  /** Nothing is promised of ages while the clocks of a majority are wrong. */
  private static boolean clocksWereRight(History history, long from, long to) {
    return history.wrongClocks().stream().noneMatch(span -> span.from() <= to && from <= span.to());
  }
}
