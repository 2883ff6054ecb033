package dev.lockstep.lab.check;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Answer;
import dev.lockstep.lab.history.Books;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Intent;
import dev.lockstep.lab.history.Policy;
import dev.lockstep.lab.history.Reading;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A history written out by a test. Each call takes one millisecond. */
final class Story {
  static final TopicPartition LOG = new TopicPartition("log", 0);
  static final TopicPartition EXPIRING = new TopicPartition("expiring", 0);
  static final TopicPartition TABLE = new TopicPartition("table", 0);

  final List<History.WrongClocks> wrongClocks = new ArrayList<>();
  final List<History.Outage> outages = new ArrayList<>();
  final List<History.Recovery> recoveries = new ArrayList<>();
  final List<String> damage = new ArrayList<>();
  final List<String> crashes = new ArrayList<>();
  long now;
  Books books = Books.NONE;

  private final TopicPartition partition;
  private final List<Write> writes = new ArrayList<>();
  private final List<Reading> readings = new ArrayList<>();
  private final List<Answer> answers = new ArrayList<>();

  Story(TopicPartition partition) {
    this.partition = partition;
  }

  Entry put(String key, long offset) {
    return write(key, false, Optional.empty(), Write.Fate.ACKNOWLEDGED, offset);
  }

  Entry delete(String key, long offset) {
    return write(key, true, Optional.empty(), Write.Fate.ACKNOWLEDGED, offset);
  }

  /** The entry is what a reader would see if the record were at that offset. */
  Entry write(
      String key, boolean tombstone, Optional<String> condition, Write.Fate fate, long offset) {
    var intent = new Intent(writes.size() + 1L, "writer", partition, key, tombstone, condition);
    now++;
    writes.add(
        new Write(
            intent, now, now, fate, fate == Write.Fate.ACKNOWLEDGED ? offset : Write.NO_OFFSET));
    return new Entry(offset, intent.id(), key, tombstone);
  }

  void leaderHas(Entry... entries) {
    read(Reading.Kind.LEADER, 0, entries);
  }

  void read(Reading.Kind kind, long start, Entry... entries) {
    readings.add(
        new Reading("reader-" + readings.size(), kind, partition, start, List.of(entries)));
  }

  void answer(Answer.Question question, String key, long offset) {
    now++;
    answers.add(new Answer(question, partition, key, now, now, offset));
  }

  /** The checkers that reject it. */
  List<Checker> verdict() {
    var history =
        new History(
            Map.of(
                "log",
                Policy.KEEP_ALL,
                "table",
                Policy.COMPACT,
                "expiring",
                Policy.keepFor(Duration.ofMinutes(1))),
            writes,
            readings,
            answers,
            outages,
            wrongClocks,
            recoveries,
            damage,
            crashes,
            books);
    return Stream.of(Checker.values()).filter(c -> !c.violations(history).isEmpty()).toList();
  }
}
