package dev.lockstep.lab.check;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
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
  /** A wrong clock may stamp a record 5 s early and judge it 5 s late; the rest is for sampling. */
  private static final Duration CLOCK_TOLERANCE = Duration.ofSeconds(12);

  private static final long CALM_GAP_MS = 2000;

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
    RangeSet<Long> calm = appendedWithAllInSync(history, partition);
    return history
        .acknowledged(partition)
        .filter(write -> calm.contains(write.offset()))
        .flatMap(
            write ->
                Stream.ofNullable(firstSeenAt.higherEntry(write.offset()))
                    .map(gone -> gone.getValue() - write.sentAt())
                    .filter(age -> age < keptMs)
                    .map(
                        age -> "Only %s ms after it was sent, %s was gone.".formatted(age, write)));
  }

  /** It takes three clocks to tell which one is wrong, so only these were stamped with the time. */
  private static RangeSet<Long> appendedWithAllInSync(History history, TopicPartition partition) {
    RangeSet<Long> offsets = TreeRangeSet.create();
    List<Answer> ends = history.answers(Answer.Question.END_IN_SYNC, partition).toList();
    for (int i = 1; i < ends.size(); i++) {
      Answer before = ends.get(i - 1);
      Answer after = ends.get(i);
      if (after.answeredAt() - before.askedAt() < CALM_GAP_MS && before.offset() < after.offset()) {
        offsets.add(Range.closedOpen(before.offset(), after.offset()));
      }
    }
    return offsets;
  }
}
