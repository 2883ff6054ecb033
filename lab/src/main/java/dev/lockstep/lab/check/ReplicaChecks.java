package dev.lockstep.lab.check;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.CleanupPolicy;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.HistoryEvent.Damage;
import dev.lockstep.lab.history.HistoryEvent.Outage;
import dev.lockstep.lab.history.OffsetQuery;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.ReadRecord;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** Whether replicas agree, and whether compaction waited until they did. */
final class ReplicaChecks {
  private ReplicaChecks() {}

  /** A repair of what the lab has not damaged means that a replica had diverged. */
  static void differences(History history, Findings found) {
    history.all(Damage.class).forEach(damage -> found.add("%s", damage.report()));
    history.partitions().forEach(partition -> differences(history, partition, found));
  }

  /** Cleaning goes on between the readings, so what it may remove is left out. */
  private static void differences(History history, TopicPartition partition, Findings found) {
    List<PartitionRead> copies = history.copies(partition);
    CleanupPolicy policy = history.policyOf(partition);
    long start =
        policy.retention().isPresent()
            ? copies.stream().mapToLong(PartitionRead::startOffset).max().orElse(0)
            : 0;
    Function<PartitionRead, Set<ReadRecord>> content =
        copy ->
            (policy.compacted() ? copy.table().values() : copy.entries())
                .stream().filter(entry -> entry.offset() >= start).collect(toSet());

    for (int i = 1; i < copies.size(); i++) {
      PartitionRead first = copies.get(0);
      PartitionRead other = copies.get(i);
      String both = first.reader() + " and " + other.reader();
      Sets.symmetricDifference(content.apply(first), content.apply(other)).stream()
          .mapToLong(ReadRecord::offset)
          .min()
          .ifPresent(at -> found.add("%s differ at offset %s of %s.", both, at, partition));
    }
  }

  /**
   * A node cannot have acknowledged a snapshot with a record that was sent after it fell silent.
   */
  static void pastTheGate(History history, Findings found) {
    for (Outage outage : history.all(Outage.class)) {
      history.partitions().forEach(partition -> pastTheGate(history, outage, partition, found));
    }
  }

  private static void pastTheGate(
      History history, Outage outage, TopicPartition partition, Findings found) {
    long cleaned =
        history
            .queries(OffsetQuery.QueryType.CLEANED, partition)
            .filter(query -> query.answeredAt() < outage.to())
            .mapToLong(OffsetQuery::offset)
            .max()
            .orElse(0);
    history
        .acknowledged(partition)
        .filter(write -> write.sentAt() > outage.from() && write.offset() < cleaned)
        .findFirst()
        .ifPresent(write -> found.add("Compaction passed %s during %s.", write, outage));
  }
}
