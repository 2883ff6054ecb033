package dev.lockstep.lab.check;

import static java.util.stream.Collectors.groupingBy;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.history.Write;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Compacted topics, as the maps that their readers end up with. */
final class CompactionChecks {
  /** Says what is wrong with a reader's record for a key, given all writes of that key. */
  private interface Rule {
    Optional<String> check(@Nullable ReadRecord kept, Write latest, List<Write> all);
  }

  private CompactionChecks() {}

  static void resurrected(History history, Findings found) {
    check(history, CompactionChecks::deletedValue, found);
  }

  static void lostLatest(History history, Findings found) {
    check(history, CompactionChecks::missingValue, found);
  }

  private static Optional<String> deletedValue(
      @Nullable ReadRecord kept, Write latest, List<Write> all) {
    return kept == null
        ? Optional.empty()
        : all.stream()
            .filter(w -> w.isAcknowledged() && w.tombstone() && w.offset() > kept.offset())
            .findFirst()
            .map(tombstone -> "has offset " + kept.offset() + ", deleted by " + tombstone);
  }

  private static Optional<String> missingValue(
      @Nullable ReadRecord kept, Write latest, List<Write> all) {
    boolean right =
        kept != null
            ? kept.offset() > latest.offset() || kept.id() == latest.id()
            : all.stream().anyMatch(write -> mayHaveDeleted(write, latest));
    return right || latest.tombstone() ? Optional.empty() : Optional.of("lacks " + latest);
  }

  private static boolean mayHaveDeleted(Write write, Write value) {
    return write.tombstone() && write.outcome() == Write.Outcome.UNKNOWN && write.id() > value.id();
  }

  /** One sentence for each key, however many readers have it wrong. */
  private static void check(History history, Rule rule, Findings found) {
    var reported = new HashSet<List<Object>>();
    for (PartitionRead read : history.all(PartitionRead.class)) {
      TopicPartition partition = read.partition();
      if (read.scope() == PartitionRead.Scope.PARTIAL || !history.policyOf(partition).compacted()) {
        continue;
      }
      Map<String, ReadRecord> table = read.table();
      var writes = history.writes().stream().filter(write -> write.partition().equals(partition));
      for (List<Write> ofKey : writes.collect(groupingBy(Write::key)).values()) {
        String key = ofKey.get(0).key();
        ofKey.stream()
            .filter(Write::isAcknowledged)
            .max(Comparator.comparingLong(Write::offset))
            .flatMap(latest -> rule.check(table.get(key), latest, ofKey))
            .filter(any -> reported.add(List.of(partition, key)))
            .ifPresent(problem -> found.add("%s %s.", read.reader(), problem));
      }
    }
  }
}
