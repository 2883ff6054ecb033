package dev.lockstep.statemachine.groups;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.OffsetRow;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * A coordinator's offsets in memory. A node may have over a million, so each row is its own key,
 * and all share one copy of each name.
 */
final class OffsetIndex {
  private static final Comparator<OffsetRow> BY_KEY =
      Comparator.comparing((OffsetRow row) -> row.getPosition().getTopic())
          .thenComparingInt(row -> row.getPosition().getPartition())
          .thenComparingLong(OffsetRow::getProducerId);

  private final Map<String, NavigableSet<OffsetRow>> byGroup = new HashMap<>();
  private final Interner<String> names = Interners.newWeakInterner();
  private int size;

  int size() {
    return size;
  }

  /** By topic, partition and producer. It is valid until the next change. */
  NavigableSet<OffsetRow> of(String group) {
    NavigableSet<OffsetRow> rows = byGroup.get(group);
    return rows != null ? rows : new TreeSet<>(BY_KEY);
  }

  /** Those in the topic's partitions from the first to the last. */
  Set<OffsetRow> in(String group, String topic, int first, int last) {
    return of(group)
        .subSet(
            keyOf(topic, first, Long.MIN_VALUE), true, keyOf(topic, last, Long.MAX_VALUE), true);
  }

  /** The row that has the same group, partition and producer. */
  Optional<OffsetRow> find(OffsetRow like) {
    return Optional.ofNullable(of(like.getGroup()).ceiling(like))
        .filter(next -> BY_KEY.compare(next, like) == 0);
  }

  /** There must be none like it. Returns the copy that is kept. */
  OffsetRow add(OffsetRow row) {
    Position position = row.getPosition();
    OffsetRow kept =
        row.toBuilder()
            .setGroup(names.intern(row.getGroup()))
            .setPosition(
                position.toBuilder()
                    .setTopic(names.intern(position.getTopic()))
                    .setTopicId(names.intern(position.getTopicId())))
            .build();
    byGroup.computeIfAbsent(kept.getGroup(), first -> new TreeSet<>(BY_KEY)).add(kept);
    size++;
    return kept;
  }

  /** It must be there. */
  void remove(OffsetRow row) {
    Set<OffsetRow> rows = of(row.getGroup());
    rows.remove(row);
    size--;
    if (rows.isEmpty()) {
      byGroup.remove(row.getGroup());
    }
  }

  private static OffsetRow keyOf(String topic, int partition, long producerId) {
    return OffsetRow.newBuilder()
        .setPosition(Position.newBuilder().setTopic(topic).setPartition(partition))
        .setProducerId(producerId)
        .build();
  }
}
