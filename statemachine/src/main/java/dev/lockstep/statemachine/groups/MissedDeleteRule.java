package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.KafkaCommit;
import dev.lockstep.internal.state.KafkaOffset;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.PartitionOffsets;
import java.util.Optional;
import java.util.OptionalLong;

/** Keeps, beside an offset of a Kafka client, what a cursor tells a native reader. */
public final class MissedDeleteRule {
  private MissedDeleteRule() {}

  /**
   * What to store beside a committed offset. The offset that it replaces is compared with the
   * purges in the same entry, or else is remembered, so no failure loses the comparison.
   */
  static KafkaOffset atCommit(
      Optional<OffsetRow> earlier, KafkaCommit.Offset offset, MemberRef member) {
    KafkaOffset.Builder kafka = offset.getKafka().toBuilder();
    PartitionOffsets partition = offset.getPartition();
    long from = earlier.map(row -> row.getPosition().getOffset()).orElse(0L);
    long next = offset.getPosition().getOffset();
    // A tool that sets an offset is no member and knows no epoch.
    boolean isReader = member.getGeneration() >= 0 || kafka.getLeaderEpoch() >= 0;
    boolean atStart = next <= partition.getStartOffset();
    boolean goesBack = next < from || (from == 0 && atStart && !isReader);
    if (!goesBack && earlier.isPresent() && harmlessEnd(earlier.get()).isPresent()) {
      carryOver(earlier.get(), offset, kafka);
    } else if (offset.hasPartition() && (next > 0 || isReader)) {
      // A group that is set to a later offset may hold any record, so every later purge counts.
      boolean beganAtStart = atStart || (from == 0 && (isReader || earlier.isPresent()));
      kafka.setPurgedEnd(beganAtStart ? partition.getCleanedOffset() : partition.getPurgedEnd());
    }
    return kafka.build();
  }

  private static void carryOver(
      OffsetRow earlier, KafkaCommit.Offset offset, KafkaOffset.Builder kafka) {
    // A backup voids the cursor of a reader that has missed a delete.
    boolean missed =
        earlier.getKafka().getMissedDelete()
            || earlier.getPosition().getCursor().getRecoveries() < 0;
    kafka.setPurgedEnd(harmlessEnd(earlier).orElseThrow()).setMissedDelete(missed);
    long from = uncheckedFrom(earlier, earlier.getPosition().getOffset());
    long next = offset.getPosition().getOffset();
    // At offset 0 it has read nothing that a tombstone could supersede.
    if (missed || next == 0) {
      return;
    }
    if (offset.hasPartition()) {
      kafka.setMissedDelete(
          offset.getPartition().getPurgedEnd() > Math.max(from, kafka.getPurgedEnd()));
    } else if (offset.getCompacted() && from < next) {
      kafka.setUncheckedFrom(from);
    }
  }

  /**
   * A committed or pending row, once the purges are compared with the group's committed offset.
   *
   * @param partition as it was after the group had committed that offset
   */
  public static OffsetRow atReview(OffsetRow row, long committed, PartitionOffsets partition) {
    if (!row.hasKafka() || committed == 0) {
      return row;
    }
    KafkaOffset.Builder kafka = row.getKafka().toBuilder();
    OptionalLong harmlessEnd = harmlessEnd(row);
    if (harmlessEnd.isEmpty()) {
      kafka.setPurgedEnd(
          kafka.getLeaderEpoch() >= 0 ? partition.getCleanedOffset() : partition.getPurgedEnd());
    } else if (partition.getPurgedEnd()
        > Math.max(uncheckedFrom(row, committed), harmlessEnd.getAsLong())) {
      kafka.setMissedDelete(true);
    }
    if (row.getPosition().getOffset() == committed) {
      kafka.clearUncheckedFrom();
    } else if (kafka.hasUncheckedFrom()) {
      kafka.setUncheckedFrom(Math.max(kafka.getUncheckedFrom(), committed));
    }
    return row.toBuilder().setKafka(kafka).build();
  }

  /** A committed row from which members are about to read. */
  static OffsetRow atBeginning(OffsetRow row, PartitionOffsets partition) {
    if (harmlessEnd(row).isPresent()) {
      return row;
    }
    KafkaOffset.Builder kafka =
        row.hasKafka() ? row.getKafka().toBuilder() : KafkaOffset.newBuilder().setLeaderEpoch(-1);
    // What the tombstones below it superseded was gone before the group could read it.
    return row.toBuilder().setKafka(kafka.setPurgedEnd(partition.getCleanedOffset())).build();
  }

  /** The offset below which a purge does not concern the group, if that is known yet. */
  static OptionalLong harmlessEnd(OffsetRow row) {
    if (row.getKafka().hasPurgedEnd()) {
      return OptionalLong.of(row.getKafka().getPurgedEnd());
    }
    Position position = row.getPosition();
    return position.hasCursor() && position.getOffset() > 0
        ? OptionalLong.of(position.getCursor().getCleanedOffset())
        : OptionalLong.empty();
  }

  private static long uncheckedFrom(OffsetRow row, long offset) {
    KafkaOffset kafka = row.getKafka();
    return kafka.hasUncheckedFrom() ? Math.min(kafka.getUncheckedFrom(), offset) : offset;
  }
}
