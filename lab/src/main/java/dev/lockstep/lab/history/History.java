package dev.lockstep.lab.history;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimaps;
import dev.lockstep.client.records.TopicPartition;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * A whole run. Times are milliseconds since it began.
 *
 * @param policies by topic
 * @param writes in the order of their ids
 * @param events by their class, each in the order recorded
 */
public record History(
    Map<String, CleanupPolicy> policies,
    List<Write> writes,
    ImmutableListMultimap<Class<?>, HistoryEvent> events) {
  public History(
      Map<String, CleanupPolicy> policies, List<Write> writes, Iterable<HistoryEvent> events) {
    this(policies, writes, Multimaps.<Class<?>, HistoryEvent>index(events, Object::getClass));
  }

  public <T extends HistoryEvent> List<T> all(Class<T> type) {
    return Lists.transform(events.get(type), event -> requireNonNull(type.cast(event)));
  }

  public CleanupPolicy policyOf(TopicPartition partition) {
    return requireNonNull(policies.get(partition.topic()), partition.topic());
  }

  public Stream<Write> acknowledged() {
    return writes.stream().filter(Write::isAcknowledged);
  }

  public Stream<Write> acknowledged(TopicPartition partition) {
    return acknowledged().filter(write -> write.partition().equals(partition));
  }

  public Stream<OffsetQuery> queries(OffsetQuery.QueryType type) {
    return all(OffsetQuery.class).stream().filter(query -> query.type() == type);
  }

  public Stream<OffsetQuery> queries(OffsetQuery.QueryType type, TopicPartition partition) {
    return queries(type).filter(query -> query.partition().equals(partition));
  }

  /** The partitions that were written to. */
  public List<TopicPartition> partitions() {
    return writes.stream().map(Write::partition).distinct().toList();
  }

  public List<PartitionRead> copies(TopicPartition partition) {
    return all(PartitionRead.class).stream()
        .filter(r -> r.isCopy() && r.partition().equals(partition))
        .toList();
  }

  /** What the partition has kept: its leader's copy, or with no leader whatever copies are left. */
  public List<PartitionRead> kept(TopicPartition partition) {
    List<PartitionRead> copies = copies(partition);
    List<PartitionRead> leaders =
        copies.stream().filter(c -> c.scope() == PartitionRead.Scope.LEADER).toList();
    return leaders.isEmpty() ? copies : leaders;
  }

  /** The longest time for which some write was waiting and none was acknowledged. */
  public long longestStall() {
    var acknowledgements = new TreeSet<>(acknowledged().map(Write::completedAt).toList());
    long longest = 0;
    long waitingSince = 0;
    long waitingUntil = -1;
    for (Write write : writes.stream().sorted(Comparator.comparingLong(Write::sentAt)).toList()) {
      if (write.sentAt() > waitingUntil) {
        waitingSince = write.sentAt();
      }
      waitingUntil = Math.max(waitingUntil, write.completedAt());
      Long previous = acknowledgements.lower(write.completedAt());
      long since = Math.max(waitingSince, previous == null ? 0 : previous);
      longest = Math.max(longest, write.completedAt() - since);
    }
    return longest;
  }
}
