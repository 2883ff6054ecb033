package dev.lockstep.lab.check;

import dev.lockstep.lab.history.Answer;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Reading;
import dev.lockstep.lab.history.Write;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** What readers were given, against what was there to give. */
final class Reads {
  private Reads() {}

  static Stream<String> outOfStep(History history) {
    return history.readings().stream().flatMap(reading -> outOfStep(history, reading).stream());
  }

  /** Compaction leaves gaps, but a record that is still there at the end was never in one. */
  private static List<String> outOfStep(History history, Reading reading) {
    boolean compacted = history.policyOf(reading.partition()).compacted();
    var surviving = new TreeSet<Long>();
    for (Reading copy : history.kept(reading.partition())) {
      copy.entries().forEach(entry -> surviving.add(entry.offset()));
    }
    var found = new ArrayList<String>();
    long next = reading.startOffset();
    for (Entry entry : reading.entries()) {
      long offset = entry.offset();
      if (offset < next
          || (offset > next && !(compacted && surviving.subSet(next, offset).isEmpty()))) {
        found.add(
            "%s was at offset %s of %s, and was given %s."
                .formatted(reading.reader(), next, reading.partition(), offset));
      }
      next = offset + 1;
    }
    return found;
  }

  /** Keys that are looked up are never deleted, so an answer can only rise. */
  static Stream<String> stale(History history) {
    var highest = new HashMap<List<Object>, NavigableMap<Long, Write>>();
    for (Write write :
        history.acknowledged().sorted(Comparator.comparingLong(Write::settledAt)).toList()) {
      for (String key : List.of("", write.key())) {
        var byTime = highest.computeIfAbsent(List.of(write.partition(), key), k -> new TreeMap<>());
        if (byTime.isEmpty() || byTime.lastEntry().getValue().offset() < write.offset()) {
          byTime.put(write.settledAt(), write);
        }
      }
    }
    var found = new ArrayList<String>();
    for (Answer answer : history.answers()) {
      boolean isEnd = answer.question() == Answer.Question.END;
      var byTime = highest.get(List.of(answer.partition(), answer.key()));
      if (byTime != null && (isEnd || answer.question() == Answer.Question.LATEST_OF_KEY)) {
        Map.Entry<Long, Write> known = byTime.lowerEntry(answer.askedAt());
        if (known != null && known.getValue().offset() > answer.offset() - (isEnd ? 1 : 0)) {
          found.add("%s came after %s.".formatted(answer, known.getValue()));
        }
      }
    }
    return found.stream();
  }
}
