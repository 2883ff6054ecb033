package dev.lockstep.lab.history;

import static java.util.Objects.requireNonNull;

import dev.lockstep.client.records.TopicPartition;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/** Takes down a {@link History} as it happens. Safe for many threads. */
public final class Recorder {
  private record Pending(Intent intent, long sentAt) {}

  private final long startNanos = System.nanoTime();
  private final Map<String, Policy> policies;
  private final Map<Long, Pending> pending = new HashMap<>();
  private final SortedMap<Long, Write> writes = new TreeMap<>();
  private final Map<TopicPartition, Long> latestAcknowledgedSend = new HashMap<>();
  private final List<Reading> readings = new ArrayList<>();
  private final List<Answer> answers = new ArrayList<>();
  private final List<History.Outage> outages = new ArrayList<>();
  private final List<History.WrongClocks> wrongClocks = new ArrayList<>();
  private final List<History.Recovery> recoveries = new ArrayList<>();
  private final Set<String> damage = new LinkedHashSet<>();
  private final List<String> crashes = new ArrayList<>();
  private final Set<String> excused = new HashSet<>();
  private final Bookkeeper bookkeeper = new Bookkeeper();
  private long lastId;

  public Recorder(Map<String, Policy> policies) {
    this.policies = policies;
  }

  public Bookkeeper books() {
    return bookkeeper;
  }

  public long now() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
  }

  /** Call just before sending it. Until it is settled, its outcome counts as unknown. */
  public synchronized Intent intend(
      String writer,
      TopicPartition partition,
      String key,
      boolean tombstone,
      Optional<String> condition) {
    var intent = new Intent(++lastId, writer, partition, key, tombstone, condition);
    pending.put(intent.id(), new Pending(intent, now()));
    return intent;
  }

  public synchronized void settle(Intent intent, Write.Fate fate, long offset) {
    long sentAt = requireNonNull(pending.remove(intent.id()), "Settled twice").sentAt();
    writes.put(intent.id(), new Write(intent, sentAt, now(), fate, offset));
    if (fate == Write.Fate.ACKNOWLEDGED) {
      latestAcknowledgedSend.merge(intent.partition(), sentAt, Math::max);
    }
  }

  public synchronized int unsettled() {
    return pending.size();
  }

  public synchronized boolean isAcknowledged(long id) {
    Write write = writes.get(id);
    return write != null && write.isAcknowledged();
  }

  /** Whether the partition has acknowledged a record that was sent at that time or later. */
  public synchronized boolean hasTakenWriteSince(TopicPartition partition, long time) {
    return latestAcknowledgedSend.getOrDefault(partition, -1L) >= time;
  }

  public synchronized void add(Reading reading) {
    readings.add(reading);
  }

  public synchronized void add(Answer answer) {
    answers.add(answer);
  }

  public synchronized void add(History.Outage outage) {
    outages.add(outage);
  }

  public synchronized void add(History.WrongClocks span) {
    wrongClocks.add(span);
  }

  public synchronized void add(History.Recovery recovery) {
    recoveries.add(recovery);
  }

  /** From now on, damage on this node is the lab's own doing. */
  public synchronized void excuseDamage(String node) {
    excused.add(node);
  }

  public synchronized void addDamage(String node, TopicPartition partition, String report) {
    if (!excused.contains(node)) {
      damage.add(node + ", " + partition + ": " + report);
    }
  }

  public synchronized void addCrash(String report) {
    crashes.add(report);
  }

  public synchronized History history() {
    var all = new TreeMap<>(writes);
    long end = now();
    pending.forEach(
        (id, sent) ->
            all.put(
                id,
                new Write(sent.intent(), sent.sentAt(), end, Write.Fate.UNKNOWN, Write.NO_OFFSET)));
    return new History(
        policies,
        List.copyOf(all.values()),
        List.copyOf(readings),
        List.copyOf(answers),
        List.copyOf(outages),
        List.copyOf(wrongClocks),
        List.copyOf(recoveries),
        List.copyOf(damage),
        List.copyOf(crashes),
        bookkeeper.books());
  }
}
