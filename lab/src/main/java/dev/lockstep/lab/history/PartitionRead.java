package dev.lockstep.lab.history;

import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What one reader was given of a partition, in that order, from its beginning and without a seek.
 *
 * @param startOffset where the log began, as far as the reader knows
 */
public record PartitionRead(
    String reader,
    Scope scope,
    TopicPartition partition,
    long startOffset,
    List<ReadRecord> entries)
    implements HistoryEvent {
  /** How far the reading goes, and so what it is evidence of. */
  public enum Scope {
    /** The leader's whole copy, after the last write. */
    LEADER,
    /** Another replica's whole copy, after the last write. */
    REPLICA,
    /** A reader that followed the log through the run, and got to its end. */
    CAUGHT_UP,
    /** A reader that stopped, or had to begin again. */
    PARTIAL
  }

  public boolean isCopy() {
    return scope == Scope.LEADER || scope == Scope.REPLICA;
  }

  /** The last record of each key, unless that is a tombstone. */
  public Map<String, ReadRecord> table() {
    var table = new TreeMap<String, ReadRecord>();
    entries.forEach(entry -> table.put(entry.key(), entry));
    table.values().removeIf(ReadRecord::tombstone);
    return table;
  }
}
