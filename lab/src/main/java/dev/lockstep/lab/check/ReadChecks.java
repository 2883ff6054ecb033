package dev.lockstep.lab.check;

import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.OffsetQuery;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.history.Write;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.TreeSet;

/** What readers were given, against what was there to give. */
final class ReadChecks {
  private ReadChecks() {}

  static void outOfStep(History history, Findings found) {
    history.all(PartitionRead.class).forEach(read -> outOfStep(history, read, found));
  }

  /** Compaction leaves gaps, but a record that is still there at the end was never in one. */
  private static void outOfStep(History history, PartitionRead reading, Findings found) {
    boolean compacted = history.policyOf(reading.partition()).compacted();
    var surviving = new TreeSet<Long>();
    for (PartitionRead copy : history.kept(reading.partition())) {
      copy.entries().forEach(entry -> surviving.add(entry.offset()));
    }

    long next = reading.startOffset();
    for (ReadRecord entry : reading.entries()) {
      long offset = entry.offset();
      if (offset < next
          || (offset > next && !(compacted && surviving.subSet(next, offset).isEmpty()))) {
        found.add(
            "%s was at offset %s of %s, and was given %s.",
            reading.reader(), next, reading.partition(), offset);
      }
      next = offset + 1;
    }
  }

  /** Keys that are looked up are never deleted, so an answer can only rise. */
  static void stale(History history, Findings found) {
    var highest = new HashMap<List<Object>, NavigableMap<Long, Write>>();
    for (Write write :
        history.acknowledged().sorted(Comparator.comparingLong(Write::completedAt)).toList()) {
      for (String key : List.of("", write.key())) {
        var byTime = highest.computeIfAbsent(List.of(write.partition(), key), k -> new TreeMap<>());
        if (byTime.isEmpty() || byTime.lastEntry().getValue().offset() < write.offset()) {
          byTime.put(write.completedAt(), write);
        }
      }
    }

    for (OffsetQuery query : history.all(OffsetQuery.class)) {
      boolean isEnd = query.type() == OffsetQuery.QueryType.END;
      var byTime = highest.get(List.of(query.partition(), query.key()));
      if (byTime != null && (isEnd || query.type() == OffsetQuery.QueryType.LATEST_OF_KEY)) {
        Map.Entry<Long, Write> known = byTime.lowerEntry(query.askedAt());
        if (known != null && known.getValue().offset() > query.offset() - (isEnd ? 1 : 0)) {
          found.add("%s came after %s.", query, known.getValue());
        }
      }
    }
  }
}
