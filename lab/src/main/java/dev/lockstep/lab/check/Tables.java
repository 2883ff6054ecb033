package dev.lockstep.lab.check;

import static java.util.stream.Collectors.groupingBy;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Reading;
import dev.lockstep.lab.history.Write;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Compacted topics, as the maps that their readers end up with. */
final class Tables {
  /** Says what is wrong with what a reader holds for a key, given all writes of that key. */
  private interface Rule {
    Optional<String> judge(Optional<Entry> held, Write latest, List<Write> all);
  }

  private Tables() {}

  static Stream<String> resurrected(History history) {
    return judge(
        history,
        (held, latest, all) ->
            held.flatMap(
                entry ->
                    all.stream()
                        .filter(w -> w.isAcknowledged() && w.intent().tombstone())
                        .filter(tombstone -> tombstone.offset() > entry.offset())
                        .findFirst()
                        .map(w -> "holds offset " + entry.offset() + ", deleted by " + w)));
  }

  static Stream<String> lostLatest(History history) {
    return judge(
        history,
        (held, latest, all) -> {
          boolean right =
              held.map(entry -> entry.offset() > latest.offset() || entry.id() == latest.id())
                  .orElseGet(() -> all.stream().anyMatch(write -> mayHaveDeleted(write, latest)));
          return Optional.of("lacks " + latest)
              .filter(any -> !right && !latest.intent().tombstone());
        });
  }

  private static boolean mayHaveDeleted(Write write, Write value) {
    return write.intent().tombstone()
        && write.fate() == Write.Fate.UNKNOWN
        && write.id() > value.id();
  }

  /** One sentence for each key, however many readers have it wrong. */
  private static Stream<String> judge(History history, Rule rule) {
    var found = new LinkedHashMap<List<Object>, String>();
    for (Reading reading : history.readings()) {
      TopicPartition partition = reading.partition();
      if (reading.kind() == Reading.Kind.PARTIAL || !history.policyOf(partition).compacted()) {
        continue;
      }
      Map<String, Entry> table = reading.table();
      history.writes().stream()
          .filter(write -> write.partition().equals(partition))
          .collect(groupingBy(Write::key))
          .forEach(
              (key, all) ->
                  all.stream()
                      .filter(Write::isAcknowledged)
                      .max(Comparator.comparingLong(Write::offset))
                      .flatMap(last -> rule.judge(Optional.ofNullable(table.get(key)), last, all))
                      .map(fault -> reading.reader() + " " + fault + ".")
                      .ifPresent(fault -> found.putIfAbsent(List.of(partition, key), fault)));
    }
    return found.values().stream();
  }
}
