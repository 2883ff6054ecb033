package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.NotePurges;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.statemachine.transactions.ApplyContext;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/** Keeps, beside each offset of a Kafka client, what a cursor tells a native reader. */
public record MissedDeletes(OffsetTable offsets) {
  /** A group that goes back starts afresh. */
  static void carryOver(OffsetRow earlier, OffsetRow.Builder next) {
    OptionalLong harmlessEnd = harmlessEnd(earlier);
    if (harmlessEnd.isPresent()
        && earlier.getPosition().getTopicId().equals(next.getPosition().getTopicId())
        && earlier.getPosition().getOffset() <= next.getPosition().getOffset()) {
      next.getKafkaBuilder()
          .setPurgedEnd(harmlessEnd.getAsLong())
          .setMissedDelete(earlier.getKafka().getMissedDelete());
    }
  }

  /** The offset below which a purge does not concern the group, if that is known yet. */
  private static OptionalLong harmlessEnd(OffsetRow row) {
    if (row.getKafka().hasPurgedEnd()) {
      return OptionalLong.of(row.getKafka().getPurgedEnd());
    }
    return row.getPosition().hasCursor()
        ? OptionalLong.of(row.getPosition().getCursor().getCleanedOffset())
        : OptionalLong.empty();
  }

  public void note(NotePurges note, ApplyContext context) {
    changedBy(note).forEach(row -> offsets.putUnlessOlder(row, context.rows()));
  }

  /** Pending offsets are among them, since they replace the committed ones. */
  public List<OffsetRow> changedBy(NotePurges note) {
    var changed = new ArrayList<OffsetRow>();
    for (Position seen : note.getPositionsList()) {
      offsets.in(note.getGroup(), seen).stream()
          .filter(row -> row.getPosition().getOffset() >= seen.getOffset() && isNews(row, seen))
          .forEach(row -> changed.add(noted(row, seen)));
    }
    for (Position begun : note.getBeginningsList()) {
      offsets.in(note.getGroup(), begun).stream()
          .filter(row -> row.hasKafka() && row.getPosition().getOffset() == begun.getOffset())
          .filter(row -> !excused(row, begun).equals(row))
          .forEach(row -> changed.add(excused(row, begun)));
    }
    return changed;
  }

  /** Whether it would change the row to note what has been seen. */
  public static boolean isNews(OffsetRow row, Position seen) {
    return row.hasKafka() && !noted(row, seen).equals(row);
  }

  /** At offset 0 it has read nothing that a tombstone could supersede. */
  private static OffsetRow noted(OffsetRow row, Position seen) {
    OptionalLong harmlessEnd = harmlessEnd(row);
    if (harmlessEnd.isEmpty() || seen.getOffset() == 0) {
      return excused(row, seen);
    }
    OffsetRow.Builder noted = row.toBuilder();
    if (seen.getCursor().getCleanedOffset() > Math.max(seen.getOffset(), harmlessEnd.getAsLong())) {
      noted.getKafkaBuilder().setMissedDelete(true);
    }
    return noted.build();
  }

  private static OffsetRow excused(OffsetRow row, Position seen) {
    OffsetRow.Builder excused = row.toBuilder();
    excused
        .getKafkaBuilder()
        .setPurgedEnd(Math.max(harmlessEnd(row).orElse(0), seen.getCursor().getCleanedOffset()));
    return excused.build();
  }
}
