package dev.lockstep.statemachine.groups;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.NotePurges;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.statemachine.transactions.ApplyContext;
import java.util.List;
import java.util.Optional;

/** Applies what a coordinator has seen of the compacted partitions that its Kafka groups read. */
public record MissedDeletes(OffsetTable offsets, GroupTable groups) {
  /** Those of the partitions in which it is not yet known which purges concern the group. */
  public static List<Position> notBegun(
      GroupRow group, List<OffsetRow> offsets, List<Position> partitions) {
    Table<String, Integer, OffsetRow> committed = HashBasedTable.create();
    for (OffsetRow row : offsets) {
      if (row.getProducerId() == 0) {
        committed.put(row.getPosition().getTopicId(), row.getPosition().getPartition(), row);
      }
    }
    var beginnings = new Beginnings(group);
    return partitions.stream()
        .filter(
            at -> {
              OffsetRow row = committed.get(at.getTopicId(), at.getPartition());
              return row == null
                  ? !beginnings.contains(at)
                  : MissedDeleteRule.harmlessEnd(row).isEmpty();
            })
        .toList();
  }

  /** Whether the group is at that offset already, and it is known which purges concern it. */
  public boolean isWatchedAt(String group, Position at) {
    return offsets.in(group, at).stream()
        .anyMatch(
            row ->
                row.getProducerId() == 0
                    && row.getPosition().getOffset() == at.getOffset()
                    && row.getKafka().hasPurgedEnd());
  }

  public void note(NotePurges note, ApplyContext context) {
    GroupRow group = groups.get(note.getGroup());
    var beginnings = new Beginnings(group);
    int maxBeginnings = beginnings.size() + Beginnings.roomIn(groups);
    for (NotePurges.Seen seen : note.getSeenList()) {
      Position at = seen.getPosition();
      List<OffsetRow> rows = offsets.in(note.getGroup(), at);
      Optional<OffsetRow> committed =
          rows.stream().filter(row -> row.getProducerId() == 0).findAny();
      if (at.hasOffset()) {
        // A commit that has moved the offset since then has made its own comparison.
        if (committed.filter(row -> row.getPosition().getOffset() == at.getOffset()).isPresent()) {
          review(rows, seen, context);
        }
      } else if (GroupRows.memberCount(group) > 0) {
        committed.ifPresentOrElse(
            row ->
                offsets.putUnlessOlder(
                    MissedDeleteRule.atBeginning(row, seen.getPartition()), context.rows()),
            () -> {
              if (beginnings.size() < maxBeginnings) {
                beginnings.addIfAbsent(at, seen.getPartition());
              }
            });
      }
    }
    beginnings.storeIfChanged(groups, context);
  }

  /** Pending offsets are among the rows, since they replace the committed one. */
  private void review(List<OffsetRow> rows, NotePurges.Seen seen, ApplyContext context) {
    long committed = seen.getPosition().getOffset();
    for (OffsetRow row : rows) {
      if (row.getPosition().getOffset() >= committed) {
        offsets.putUnlessOlder(
            MissedDeleteRule.atReview(row, committed, seen.getPartition()), context.rows());
      }
    }
  }
}
