package dev.lockstep.lab.history;

import static dev.lockstep.lab.history.Write.NO_OFFSET;
import static dev.lockstep.lab.history.Write.Outcome.UNKNOWN;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.history.BankEvent.Transaction;
import dev.lockstep.lab.history.HistoryEvent.Damage;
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
import java.util.function.LongFunction;

/** Records a {@link History} as it happens. Safe for many threads. */
public final class Recorder {

  private final long startNanos = System.nanoTime();
  private final Map<String, CleanupPolicy> policies;
  private final Map<Long, Write> pending = new HashMap<>();
  private final SortedMap<Long, Write> writes = new TreeMap<>();
  private final Map<TopicPartition, Long> latestAcknowledgedSend = new HashMap<>();
  private final Map<List<Object>, Long> latestAcknowledgedSendOfWriter = new HashMap<>();
  private final SortedMap<Long, Transaction> transactions = new TreeMap<>();
  private final List<HistoryEvent> events = new ArrayList<>();
  private final Set<Damage> damage = new LinkedHashSet<>();
  private final Set<String> damagedOnPurpose = new HashSet<>();
  private long lastId;

  public Recorder(Map<String, CleanupPolicy> policies) {
    this.policies = policies;
  }

  public long now() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
  }

  public Invocation invoke(String writer, TopicPartition partition, String key, boolean tombstone) {
    return invoke(writer, partition, key, tombstone, Optional.empty());
  }

  /** Call just before sending it. Until it is completed, its outcome counts as unknown. */
  public synchronized Invocation invoke(
      String writer,
      TopicPartition partition,
      String key,
      boolean tombstone,
      Optional<String> condition) {
    var invocation = new Invocation(++lastId, writer, partition, key, tombstone, condition);
    pending.put(lastId, new Write(invocation, now(), now(), UNKNOWN, NO_OFFSET));
    return invocation;
  }

  public synchronized void acknowledge(Invocation invocation, long offset) {
    Write sent = complete(invocation, Write.Outcome.ACKNOWLEDGED, offset);
    latestAcknowledgedSend.merge(sent.partition(), sent.sentAt(), Math::max);
    latestAcknowledgedSendOfWriter.merge(
        List.of(invocation.writer(), sent.partition()), sent.sentAt(), Math::max);
  }

  public synchronized void fail(Invocation invocation, Write.Outcome outcome) {
    complete(invocation, outcome, NO_OFFSET);
  }

  private Write complete(Invocation invocation, Write.Outcome outcome, long offset) {
    Write sent = requireNonNull(pending.remove(invocation.id()), "Completed twice");
    writes.put(sent.id(), new Write(invocation, sent.sentAt(), now(), outcome, offset));
    return sent;
  }

  /** Until it is completed, its outcome counts as unknown. */
  public synchronized Transaction beginTransaction(LongFunction<List<Posting>> postingsOfId) {
    long id = transactions.size() + 1L;
    var transaction = new Transaction(id, UNKNOWN, postingsOfId.apply(id));
    transactions.put(id, transaction);
    return transaction;
  }

  public synchronized void complete(Transaction begun, Write.Outcome outcome) {
    transactions.put(begun.id(), new Transaction(begun.id(), outcome, begun.postings()));
  }

  public synchronized int pendingWrites() {
    return pending.size();
  }

  public synchronized boolean isAcknowledged(long id) {
    Write write = writes.get(id);
    return write != null && write.isAcknowledged();
  }

  /** Whether the partition has acknowledged a record that was sent at that time or later. */
  public synchronized boolean hasAcknowledgedSince(TopicPartition partition, long time) {
    return latestAcknowledgedSend.getOrDefault(partition, -1L) >= time;
  }

  /** The same for the records of one writer. */
  public synchronized boolean hasAcknowledgedSince(
      String writer, TopicPartition partition, long time) {
    return latestAcknowledgedSendOfWriter.getOrDefault(List.of(writer, partition), -1L) >= time;
  }

  public synchronized void add(HistoryEvent event) {
    events.add(event);
  }

  /** From now on, damage on this node is the lab's own doing. */
  public synchronized void expectDamage(String node) {
    damagedOnPurpose.add(node);
  }

  public synchronized void addDamage(String node, TopicPartition partition, String report) {
    if (!damagedOnPurpose.contains(node)) {
      damage.add(new Damage(node + ", " + partition + ": " + report));
    }
  }

  public synchronized History history() {
    var all = new TreeMap<>(writes);
    long end = now();
    pending.forEach(
        (id, w) -> all.put(id, new Write(w.invocation(), w.sentAt(), end, UNKNOWN, NO_OFFSET)));
    return new History(
        policies,
        List.copyOf(all.values()),
        Iterables.concat(events, transactions.values(), damage));
  }
}
