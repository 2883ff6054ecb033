package dev.lockstep.lab.check;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import com.google.common.collect.SetMultimap;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.history.Write;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Where records were seen, by an acknowledgement or by any reader. */
final class OffsetChecks {
  private record Place(TopicPartition partition, long offset) {
    @Override
    public String toString() {
      return "offset " + offset + " of " + partition;
    }
  }

  private OffsetChecks() {}

  static void duplicates(History history, Findings found) {
    Map<Long, Write> writes = Maps.uniqueIndex(history.writes(), Write::id);
    withSeveral(placesById(history))
        .forEach(
            (id, at) -> {
              Write write = writes.get(id);
              if (write == null || !mayBeRenumbered(write, history)) {
                found.add("Record %s is at %s.", id, at);
              }
            });
  }

  /**
   * When a batch times out, Kafka's producer may give the unanswered ones behind it a new epoch and
   * new sequences. No broker can tell those from new records.
   */
  private static boolean mayBeRenumbered(Write write, History history) {
    String writer = write.invocation().writer();
    return writer.startsWith(Invocation.KAFKA_WRITER)
        && history.writes().stream()
            .filter(other -> other.invocation().writer().equals(writer))
            .filter(other -> other.partition().equals(write.partition()) && other.id() < write.id())
            .anyMatch(
                earlier ->
                    !earlier.isAcknowledged()
                        && earlier.completedAt() >= write.sentAt()
                        && earlier.completedAt() < write.completedAt());
  }

  static void conflicts(History history, Findings found) {
    var ids = Multimaps.invertFrom(placesById(history), LinkedHashMultimap.<Place, Long>create());
    withSeveral(ids).forEach((place, all) -> found.add("Records %s were all at %s.", all, place));
  }

  /** A conditional append whose outcome is unknown may arrive at any later time. */
  static void reorderings(History history, Findings found) {
    SetMultimap<Long, Place> places = placesById(history);
    var previous = new HashMap<List<Object>, Place>();

    for (Write write : history.writes()) {
      if (write.invocation().condition().isEmpty() && places.containsKey(write.id())) {
        Place place =
            Collections.min(places.get(write.id()), Comparator.comparingLong(Place::offset));
        Place before = previous.put(List.of(write.invocation().writer(), write.partition()), place);
        if (before != null && before.offset() > place.offset()) {
          found.add("At %s is %s, sent after the one at %s.", place, write, before);
        }
      }
    }
  }

  static void phantoms(History history, Findings found) {
    Map<Long, Write> writes = Maps.uniqueIndex(history.writes(), Write::id);
    var reported = new HashSet<List<Object>>();
    for (PartitionRead reading : history.all(PartitionRead.class)) {
      for (ReadRecord entry : reading.entries()) {
        Write write = writes.get(entry.id());
        if (!mayExist(entry, reading.partition(), write)
            && reported.add(List.of(entry, reading.partition()))) {
          String origin = write == null ? "never sent" : "sent as " + write;
          found.add("%s of %s was %s.", entry, reading.partition(), origin);
        }
      }
    }
  }

  private static boolean mayExist(
      ReadRecord entry, TopicPartition partition, @Nullable Write write) {
    return write != null
        && write.outcome() != Write.Outcome.NOT_WRITTEN
        && write.partition().equals(partition)
        && write.key().equals(entry.key())
        && write.tombstone() == entry.tombstone();
  }

  static void twoWinners(History history, Findings found) {
    SetMultimap<Long, Place> places = placesById(history);
    SetMultimap<String, Long> winners = LinkedHashMultimap.create();
    for (Write write : history.writes()) {
      Optional<String> condition = write.invocation().condition();
      if (condition.isPresent() && places.containsKey(write.id())) {
        winners.put(condition.get() + " in " + write.partition(), write.id());
      }
    }
    withSeveral(winners)
        .forEach((state, ids) -> found.add("Records %s all expected %s.", ids, state));
  }

  private static SetMultimap<Long, Place> placesById(History history) {
    SetMultimap<Long, Place> places = LinkedHashMultimap.create();
    history
        .acknowledged()
        .filter(write -> write.offset() != Write.NO_OFFSET)
        .forEach(write -> places.put(write.id(), new Place(write.partition(), write.offset())));
    for (PartitionRead reading : history.all(PartitionRead.class)) {
      for (ReadRecord entry : reading.entries()) {
        places.put(entry.id(), new Place(reading.partition(), entry.offset()));
      }
    }
    return places;
  }

  private static <K, V> Map<K, Collection<V>> withSeveral(SetMultimap<K, V> all) {
    return Maps.filterValues(all.asMap(), values -> values.size() > 1);
  }
}
