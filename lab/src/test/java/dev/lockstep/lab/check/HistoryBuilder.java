package dev.lockstep.lab.check;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.CleanupPolicy;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.HistoryEvent;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.OffsetQuery;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A history written out by a test. Each call takes one millisecond. */
final class HistoryBuilder {
  static final TopicPartition LOG = new TopicPartition("log", 0);
  static final TopicPartition EXPIRING = new TopicPartition("expiring", 0);
  static final TopicPartition TABLE = new TopicPartition("table", 0);

  final List<HistoryEvent> events = new ArrayList<>();
  long now;

  private final TopicPartition partition;
  private final List<Write> writes = new ArrayList<>();

  HistoryBuilder(TopicPartition partition) {
    this.partition = partition;
  }

  ReadRecord put(String key, long offset) {
    return write(key, false, Optional.empty(), Write.Outcome.ACKNOWLEDGED, offset);
  }

  ReadRecord delete(String key, long offset) {
    return write(key, true, Optional.empty(), Write.Outcome.ACKNOWLEDGED, offset);
  }

  /** The entry is what a reader would see if the record were at that offset. */
  ReadRecord write(
      String key,
      boolean tombstone,
      Optional<String> condition,
      Write.Outcome outcome,
      long offset) {
    var invocation =
        new Invocation(writes.size() + 1L, "writer", partition, key, tombstone, condition);
    now++;
    writes.add(
        new Write(
            invocation,
            now,
            now,
            outcome,
            outcome == Write.Outcome.ACKNOWLEDGED ? offset : Write.NO_OFFSET));
    return new ReadRecord(offset, invocation.id(), key, tombstone);
  }

  /** One whose outcome is unknown, at the times given. */
  long timesOut(String writer, long sentAt, long failedAt) {
    var invocation =
        new Invocation(writes.size() + 1L, writer, partition, "a", false, Optional.empty());
    writes.add(new Write(invocation, sentAt, failedAt, Write.Outcome.UNKNOWN, Write.NO_OFFSET));
    return invocation.id();
  }

  void leaderHas(ReadRecord... entries) {
    read(PartitionRead.Scope.LEADER, 0, entries);
  }

  void read(PartitionRead.Scope scope, long start, ReadRecord... entries) {
    events.add(
        new PartitionRead("reader-" + events.size(), scope, partition, start, List.of(entries)));
  }

  void query(OffsetQuery.QueryType type, String key, long offset) {
    now++;
    events.add(new OffsetQuery(type, partition, key, now, now, offset));
  }

  /** The checkers that reject it. */
  List<Checker> failedCheckers() {
    var policies =
        Map.of(
            "log", CleanupPolicy.KEEP_ALL,
            "table", CleanupPolicy.COMPACT,
            "expiring", CleanupPolicy.keepFor(Duration.ofMinutes(1)));
    var built = new History(policies, writes, events);
    return Stream.of(Checker.values()).filter(c -> !c.violations(built).isEmpty()).toList();
  }
}
