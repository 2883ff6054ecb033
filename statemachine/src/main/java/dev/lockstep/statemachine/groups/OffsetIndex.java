package dev.lockstep.statemachine.groups;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.collect.Lists;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.OffsetRow;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * A coordinator's offsets in memory. A node may have over a million, so each stays serialized until
 * it is read, and all share one copy of each name.
 */
final class OffsetIndex {
  private static final Comparator<Entry> BY_KEY =
      Comparator.comparing((Entry entry) -> entry.topic, OffsetIndex::compareNames)
          .thenComparingInt(entry -> entry.partition)
          .thenComparingLong(entry -> entry.producerId);

  private static final byte[] NOTHING = {};

  private final Map<String, NavigableSet<Entry>> byGroup = new HashMap<>();
  private final Interner<String> names = Interners.newWeakInterner();
  private int size;

  int size() {
    return size;
  }

  int sizeOf(String group) {
    return entriesOf(group).size();
  }

  Set<String> topicIds() {
    return byGroup.values().stream()
        .flatMap(Set::stream)
        .map(entry -> entry.topicId)
        .collect(Collectors.toSet());
  }

  boolean hasPending(String group) {
    return entriesOf(group).stream().anyMatch(entry -> entry.producerId != 0);
  }

  /** By topic, partition and producer. Later changes do not show in it. */
  List<OffsetRow> of(String group) {
    return rowsOf(entriesOf(group));
  }

  /** Without those pending in transactions. */
  List<OffsetRow> committedBy(List<String> groups, Predicate<String> wantsTopicId) {
    return rowsOf(
        groups.stream()
            .flatMap(group -> entriesOf(group).stream())
            .filter(entry -> entry.producerId == 0 && wantsTopicId.test(entry.topicId))
            .toList());
  }

  /** Those in the topic's partitions from the first to the last. */
  List<OffsetRow> in(String group, String topic, int first, int last) {
    Entry from = keyOf(topic, first, Long.MIN_VALUE);
    Entry to = keyOf(topic, last, Long.MAX_VALUE);
    return rowsOf(entriesOf(group).subSet(from, true, to, true));
  }

  /** The row that has the same group, partition and producer. */
  Optional<OffsetRow> find(OffsetRow like) {
    Entry key = keyOf(like);
    return Optional.ofNullable(entriesOf(like.getGroup()).ceiling(key))
        .filter(next -> BY_KEY.compare(next, key) == 0)
        .map(Entry::toRow);
  }

  /** There must be none like it. */
  void add(OffsetRow row) {
    Position position = row.getPosition();
    OffsetRow.Builder rest = row.toBuilder().clearGroup().clearProducerId();
    rest.setPosition(position.toBuilder().clearTopic().clearTopicId().clearPartition());
    var entry =
        new Entry(
            names.intern(row.getGroup()),
            names.intern(position.getTopic()),
            names.intern(position.getTopicId()),
            position.getPartition(),
            row.getProducerId(),
            rest.build().toByteArray());
    byGroup.computeIfAbsent(row.getGroup(), first -> new TreeSet<>(BY_KEY)).add(entry);
    size++;
  }

  /** It must be there. */
  void remove(OffsetRow row) {
    NavigableSet<Entry> entries = entriesOf(row.getGroup());
    entries.remove(keyOf(row));
    size--;
    if (entries.isEmpty()) {
      byGroup.remove(row.getGroup());
    }
  }

  private NavigableSet<Entry> entriesOf(String group) {
    NavigableSet<Entry> entries = byGroup.get(group);
    return entries != null ? entries : new TreeSet<>(BY_KEY);
  }

  private static List<OffsetRow> rowsOf(Collection<Entry> entries) {
    return Lists.transform(List.copyOf(entries), Entry::toRow);
  }

  private Entry keyOf(OffsetRow row) {
    Position position = row.getPosition();
    return keyOf(position.getTopic(), position.getPartition(), row.getProducerId());
  }

  /** Most comparisons are within one topic, whose name may be long. */
  @SuppressWarnings("ReferenceEquality")
  private static int compareNames(String one, String other) {
    return one == other ? 0 : one.compareTo(other);
  }

  private Entry keyOf(String topic, int partition, long producerId) {
    return new Entry("", names.intern(topic), "", partition, producerId, NOTHING);
  }

  private static final class Entry {
    final String group;
    final String topic;
    final String topicId;
    final int partition;
    final long producerId;

    /** The row without the fields above. */
    final byte[] rest;

    Entry(String group, String topic, String topicId, int partition, long producerId, byte[] rest) {
      this.group = group;
      this.topic = topic;
      this.topicId = topicId;
      this.partition = partition;
      this.producerId = producerId;
      this.rest = rest;
    }

    OffsetRow toRow() {
      OffsetRow.Builder row = OffsetRow.newBuilder();
      try {
        row.mergeFrom(rest);
      } catch (InvalidProtocolBufferException e) {
        throw new IllegalStateException("An offset cannot read its own bytes", e);
      }
      Position.Builder position =
          row.getPosition().toBuilder().setTopic(topic).setTopicId(topicId).setPartition(partition);
      return row.setGroup(group).setPosition(position).setProducerId(producerId).build();
    }
  }
}
