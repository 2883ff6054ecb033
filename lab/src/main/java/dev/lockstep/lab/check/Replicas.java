package dev.lockstep.lab.check;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Answer;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Policy;
import dev.lockstep.lab.history.Reading;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** Whether replicas agree, and whether compaction waited until they did. */
final class Replicas {
  private Replicas() {}

  /** A repair of what the lab has not damaged means that a replica had gone astray. */
  static Stream<String> differences(History history) {
    return Stream.concat(
        history.damage().stream(),
        history.partitions().flatMap(partition -> differences(history, partition).stream()));
  }

  /** Cleaning goes on between the readings, so what it may remove is left out. */
  private static List<String> differences(History history, TopicPartition partition) {
    List<Reading> copies = history.copies(partition);
    Policy policy = history.policyOf(partition);
    long start =
        policy.retention().isPresent()
            ? copies.stream().mapToLong(Reading::startOffset).max().orElse(0)
            : 0;
    Function<Reading, Set<Entry>> content =
        copy ->
            (policy.compacted() ? copy.table().values() : copy.entries())
                .stream().filter(entry -> entry.offset() >= start).collect(toSet());
    var found = new ArrayList<String>();
    for (int i = 1; i < copies.size(); i++) {
      Reading first = copies.get(0);
      Reading other = copies.get(i);
      Sets.symmetricDifference(content.apply(first), content.apply(other)).stream()
          .min(Comparator.comparingLong(Entry::offset))
          .map(
              entry ->
                  "%s and %s differ at offset %s of %s."
                      .formatted(first.reader(), other.reader(), entry.offset(), partition))
          .ifPresent(found::add);
    }
    return found;
  }

  /**
   * A node cannot have acknowledged a snapshot with a record that was sent after it fell silent.
   */
  static Stream<String> pastTheGate(History history) {
    return history.outages().stream()
        .flatMap(
            outage -> history.partitions().flatMap(p -> pastTheGate(history, outage, p).stream()));
  }

  private static Optional<String> pastTheGate(
      History history, History.Outage outage, TopicPartition partition) {
    long cleaned =
        history
            .answers(Answer.Question.CLEANED, partition)
            .filter(answer -> answer.answeredAt() < outage.to())
            .mapToLong(Answer::offset)
            .max()
            .orElse(0);
    return history
        .acknowledged(partition)
        .filter(write -> write.sentAt() > outage.from() && write.offset() < cleaned)
        .findFirst()
        .map(write -> "Cleaning passed %s during %s.".formatted(write, outage));
  }
}
