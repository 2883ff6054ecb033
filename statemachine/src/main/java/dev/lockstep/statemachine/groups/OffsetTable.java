package dev.lockstep.statemachine.groups;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.Coordination;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A coordinator's offsets: committed ones, and those pending in a transaction. */
public final class OffsetTable {
  private static final char OFFSET = 'f';

  private static final int MAX_PARTITIONS_BELOW_V3 = 4096;

  private static final Comparator<OffsetRow> OLDEST_FIRST =
      Comparator.comparingLong(OffsetRow::getGrant).thenComparingLong(OffsetRow::getSequence);

  private final OffsetIndex offsets = new OffsetIndex();

  /** By producer. */
  private final SetMultimap<Long, OffsetRow> pending = HashMultimap.create();

  private int metadataBytes;

  public OffsetTable(RowCursor rows) {
    rows.forEach(OFFSET, OffsetRow.parser(), this::remember);
  }

  public List<OffsetRow> of(String group) {
    return offsets.of(group);
  }

  /** Each row is made when it is read, so the list takes little memory. */
  public List<OffsetRow> committedBy(List<String> groups, Predicate<String> wantsTopicId) {
    return offsets.committedBy(groups, wantsTopicId);
  }

  public Set<String> topicIds() {
    return offsets.topicIds();
  }

  boolean hasNone(String group) {
    return offsets.sizeOf(group) == 0;
  }

  public boolean hasPending(String group) {
    return offsets.hasPending(group);
  }

  /** Throws {@link ApiException} if the rows would exceed a limit. */
  void checkRoom(String group, List<OffsetRow> all, ApplyContext context) {
    int moreMetadata =
        all.stream()
            .mapToInt(row -> metadataBytes(row) - metadataBytes(find(row).orElse(null)))
            .sum();
    if (moreMetadata > 0) {
      Coordination.checkLimit(
          metadataBytes + moreMetadata,
          Coordination.MAX_METADATA_BYTES_PER_COORDINATOR,
          "bytes of offsets' metadata in one coordinator");
    }
    int added = (int) all.stream().filter(row -> find(row).isEmpty()).count();
    if (added > 0) {
      Coordination.checkLimit(
          offsets.size() + added,
          Coordination.MAX_OFFSETS_PER_COORDINATOR,
          "offsets in one coordinator. Delete the groups that are not needed");
      // Each partition may have one committed offset and one pending.
      Coordination.checkLimit(
          offsets.sizeOf(group) + added,
          2
              * (context.level() < CommandLevels.V3
                  ? MAX_PARTITIONS_BELOW_V3
                  : Coordination.KIP_848_GROUP.partitions()),
          "offsets in a group. Use another group for further topics");
    }
  }

  public void completeTransaction(Marker marker, RowBatch rows) {
    for (OffsetRow row : List.copyOf(pending.get(marker.getProducerId()))) {
      remove(row, rows);
      if (marker.getFate() == Fate.FATE_COMMITTED) {
        putUnlessOlder(row.toBuilder().clearProducerId().build(), rows);
      }
    }
  }

  /** Whether the group has an offset in the topic. */
  boolean hasAny(String group, TopicShape topic) {
    return offsets.in(group, topic.getName(), Integer.MIN_VALUE, Integer.MAX_VALUE).stream()
        .anyMatch(row -> row.getPosition().getTopicId().equals(topic.getId()));
  }

  /** Removes the group's offsets in deleted topics. Below level 3 they went by age instead. */
  void sweep(GroupRow group, Set<String> deletedTopicIds, ApplyContext context) {
    if (context.level() >= CommandLevels.V3 && deletedTopicIds.isEmpty()) {
      return;
    }
    List<OffsetRow> gone =
        context.level() < CommandLevels.V3
            ? idle(group, context.timeMs())
            : of(group.getName()).stream()
                .filter(row -> deletedTopicIds.contains(row.getPosition().getTopicId()))
                .toList();
    gone.forEach(row -> remove(row, context.rows()));
  }

  /** Those in topics that no member has read for a long time. */
  private List<OffsetRow> idle(GroupRow group, long timeMs) {
    long beforeMs = timeMs - Coordination.IDLE_EXPIRY.toMillis();
    if (group.getMembersCount() == 0 && group.getUsedMs() >= beforeMs) {
      return List.of();
    }
    return of(group.getName()).stream()
        .filter(row -> row.getProducerId() == 0 && row.getUsedMs() < beforeMs)
        .filter(row -> !GroupRows.reads(group, row.getPosition().getTopicId()))
        .toList();
  }

  /** Starts the idle time of offsets in topics that the group has just stopped reading. */
  public void noteUnread(GroupRow before, GroupRow after, ApplyContext context) {
    if (context.level() >= CommandLevels.V3) {
      return;
    }
    for (OffsetRow row : of(before.getName())) {
      String topicId = row.getPosition().getTopicId();
      if (GroupRows.reads(before, topicId) && !GroupRows.reads(after, topicId)) {
        putUnlessOlder(row.toBuilder().setUsedMs(context.timeMs()).build(), context.rows());
      }
    }
  }

  public void remove(OffsetRow row, RowBatch rows) {
    find(row).ifPresent(this::forget);
    rows.delete(Keys.of(OFFSET, nameOf(row)));
  }

  /** The group's committed offset in the partition, and any that are pending. */
  public List<OffsetRow> in(String group, Position partition) {
    int number = partition.getPartition();
    return offsets.in(group, partition.getTopic(), number, number).stream()
        .filter(row -> row.getPosition().getTopicId().equals(partition.getTopicId()))
        .toList();
  }

  /** The row that has the same group, partition and producer. */
  Optional<OffsetRow> find(OffsetRow like) {
    return offsets.find(like);
  }

  /** Kafka's clients commit a negative offset in order to have none. */
  void putUnlessOlder(OffsetRow row, RowBatch rows) {
    if (OLDEST_FIRST.compare(row, find(row).orElse(row)) < 0) {
      return;
    }
    if (row.hasKafka() && row.getProducerId() == 0 && row.getPosition().getOffset() < 0) {
      remove(row, rows);
    } else {
      remember(row);
      rows.put(Keys.of(OFFSET, nameOf(row)), row);
    }
  }

  private void remember(OffsetRow row) {
    find(row).ifPresent(this::forget);
    offsets.add(row);
    metadataBytes += metadataBytes(row);
    if (row.getProducerId() != 0) {
      // The index's copy shares the names.
      pending.put(row.getProducerId(), find(row).orElseThrow());
    }
  }

  private void forget(OffsetRow kept) {
    offsets.remove(kept);
    metadataBytes -= metadataBytes(kept);
    pending.remove(kept.getProducerId(), kept);
  }

  private static int metadataBytes(@Nullable OffsetRow row) {
    return row == null ? 0 : row.getKafka().getMetadataBytes().size();
  }

  /** No name has a control character, so one can stand for the space that ends the name. */
  private static String escape(String group) {
    return group.replace(' ', '\1');
  }

  private static String nameOf(OffsetRow row) {
    Position position = row.getPosition();
    return escape(row.getGroup())
        + ' '
        + position.getTopic()
        + ' '
        + position.getPartition()
        + ' '
        + row.getProducerId();
  }
}
