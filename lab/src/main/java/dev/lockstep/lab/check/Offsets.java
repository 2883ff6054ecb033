package dev.lockstep.lab.check;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import com.google.common.collect.SetMultimap;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Reading;
import dev.lockstep.lab.history.Write;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where records were seen, by an acknowledgement or by any reader. */
final class Offsets {
  private record Place(TopicPartition partition, long offset) {
    @Override
    public String toString() {
      return "offset " + offset + " of " + partition;
    }
  }

  private Offsets() {}

  static Stream<String> duplicates(History history) {
    return withSeveral(placesById(history))
        .map(seen -> "Record %s is at %s.".formatted(seen.getKey(), seen.getValue()));
  }

  static Stream<String> conflicts(History history) {
    SetMultimap<Place, Long> ids =
        Multimaps.invertFrom(placesById(history), LinkedHashMultimap.create());
    return withSeveral(ids)
        .map(seen -> "Records %s were all at %s.".formatted(seen.getValue(), seen.getKey()));
  }

  /** A conditional append whose outcome is unknown may arrive at any later time. */
  static Stream<String> reorderings(History history) {
    SetMultimap<Long, Place> places = placesById(history);
    var previous = new HashMap<List<Object>, Place>();
    var found = new ArrayList<String>();
    for (Write write : history.writes()) {
      if (write.intent().condition().isEmpty() && places.containsKey(write.id())) {
        Place place = places.get(write.id()).iterator().next();
        Place before = previous.put(List.of(write.intent().writer(), write.partition()), place);
        if (before != null && before.offset() > place.offset()) {
          found.add("At %s is %s, sent after the one at %s.".formatted(place, write, before));
        }
      }
    }
    return found.stream();
  }

  static Stream<String> phantoms(History history) {
    Map<Long, Write> writes = Maps.uniqueIndex(history.writes(), Write::id);
    return history.readings().stream()
        .flatMap(
            reading ->
                reading.entries().stream()
                    .filter(entry -> !mayExist(entry, reading.partition(), writes.get(entry.id())))
                    .map(
                        entry ->
                            "%s of %s was %s."
                                .formatted(
                                    entry,
                                    reading.partition(),
                                    writes.containsKey(entry.id())
                                        ? "sent as " + writes.get(entry.id())
                                        : "never sent")))
        .distinct();
  }

  private static boolean mayExist(Entry entry, TopicPartition partition, @Nullable Write write) {
    return write != null
        && write.fate() != Write.Fate.NOT_WRITTEN
        && write.partition().equals(partition)
        && write.key().equals(entry.key())
        && write.intent().tombstone() == entry.tombstone();
  }

  static Stream<String> twoWinners(History history) {
    SetMultimap<Long, Place> places = placesById(history);
    SetMultimap<String, Long> winners = LinkedHashMultimap.create();
    for (Write write : history.writes()) {
      write
          .intent()
          .condition()
          .filter(any -> places.containsKey(write.id()))
          .ifPresent(condition -> winners.put(condition + " in " + write.partition(), write.id()));
    }
    return withSeveral(winners)
        .map(won -> "Records %s all expected %s.".formatted(won.getValue(), won.getKey()));
  }

  private static SetMultimap<Long, Place> placesById(History history) {
    SetMultimap<Long, Place> places = LinkedHashMultimap.create();
    history
        .acknowledged()
        .filter(write -> write.offset() != Write.NO_OFFSET)
        .forEach(write -> places.put(write.id(), new Place(write.partition(), write.offset())));
    for (Reading reading : history.readings()) {
      for (Entry entry : reading.entries()) {
        places.put(entry.id(), new Place(reading.partition(), entry.offset()));
      }
    }
    return places;
  }

  private static <K, V> Stream<Map.Entry<K, Collection<V>>> withSeveral(SetMultimap<K, V> all) {
    return all.asMap().entrySet().stream().filter(entry -> entry.getValue().size() > 1);
  }
}
