package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import dev.lockstep.internal.state.ChangeHold;
import dev.lockstep.internal.state.HoldRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.OpenRow;
import dev.lockstep.internal.state.Round;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.replica.Verdicts;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.transactions.Participation;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The cuts that a partition is held for. They are replicated, so that a backup survives a change of
 * leaders, and leased, so that one whose client has died holds nothing for long.
 */
public final class CutHolds {
  static final char HOLD = 'k';

  /** Part of the replicated behaviour. */
  static final int MAX_HOLDS = 16;

  private final LogHead.Builder head;
  private final Participation transactions;
  private final Map<String, HoldRow> holds = new ConcurrentHashMap<>();

  CutHolds(RowCursor rows, LogHead.Builder head, Participation transactions) {
    this.head = head;
    this.transactions = transactions;
    rows.forEach(HOLD, HoldRow.parser(), row -> holds.put(row.getCutId(), row));
  }

  /** For any thread. */
  public boolean has(String cutId) {
    return holds.containsKey(cutId);
  }

  /** Whether some lease is running. For any thread. */
  public boolean isHeld(long timeMs) {
    return holds.values().stream().anyMatch(row -> !hasLapsed(row, timeMs));
  }

  Verdict judge(ChangeHold change, long timeMs, RowBatch rows) {
    HoldRow known = holds.get(change.getCutId());
    if (known == null) {
      // A hold that has gone is never renewed: records may have gone with it.
      return change.getAction() == ChangeHold.Action.TAKE
          ? take(change, timeMs, rows)
          : Verdict.getDefaultInstance();
    } else if (change.getAction() == ChangeHold.Action.RELEASE) {
      remove(known, rows);
    } else {
      put(known.toBuilder().setRenewedMs(timeMs), rows);
    }
    return Verdict.getDefaultInstance();
  }

  private Verdict take(ChangeHold change, long timeMs, RowBatch rows) {
    dropLapsed(timeMs, rows);
    if (holds.size() >= MAX_HOLDS) {
      return Verdicts.refuse(
          REASON_OVERLOADED,
          "At most %s backups can read a partition at once. Retry.".formatted(MAX_HOLDS));
    }
    put(
        HoldRow.newBuilder()
            .setCutId(change.getCutId())
            .setStartOffset(head.getStartOffset())
            .setEndOffset(head.getEndOffset())
            .addAllOpenOffsets(
                transactions.open().stream().map(OpenRow::getFirstOffset).sorted().toList())
            .setCleanedOffset(head.getCleaning().getCleanedOffset())
            .setLeaseMs(change.getLeaseMs())
            .setRenewedMs(timeMs),
        rows);
    return Verdict.getDefaultInstance();
  }

  boolean allowsExpiry(long timeMs, RowBatch rows) {
    dropLapsed(timeMs, rows);
    return holds.isEmpty();
  }

  /**
   * Keeps a round that was just drafted from changing any key's value at a cut. A record may go
   * only on account of one that is in the cut, and a tombstone only if what it deleted was gone by
   * then. A round from before a cut is within these limits already.
   */
  void limitRound(long timeMs, RowBatch rows) {
    dropLapsed(timeMs, rows);
    if (head.getCleaning().hasRound()) {
      for (HoldRow hold : holds.values()) {
        long stable = hold.getOpenOffsetsCount() > 0 ? hold.getOpenOffsets(0) : hold.getEndOffset();
        Round.Builder round = head.getCleaningBuilder().getRoundBuilder();
        round
            .setLimit(Math.min(round.getLimit(), stable))
            .setPurgeBefore(Math.min(round.getPurgeBefore(), hold.getCleanedOffset()));
      }
    }
  }

  private void dropLapsed(long timeMs, RowBatch rows) {
    holds.values().stream()
        .filter(row -> hasLapsed(row, timeMs))
        .toList()
        .forEach(row -> remove(row, rows));
  }

  private static boolean hasLapsed(HoldRow row, long timeMs) {
    return timeMs - row.getRenewedMs() > row.getLeaseMs();
  }

  private void put(HoldRow.Builder changed, RowBatch rows) {
    HoldRow row = changed.build();
    holds.put(row.getCutId(), row);
    rows.put(Keys.of(HOLD, row.getCutId()), row);
  }

  private void remove(HoldRow row, RowBatch rows) {
    holds.remove(row.getCutId());
    rows.delete(Keys.of(HOLD, row.getCutId()));
  }
}
