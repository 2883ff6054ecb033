package dev.lockstep.statemachine.partition;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import dev.lockstep.internal.state.ChangeHold;
import dev.lockstep.internal.state.HoldRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.OpenRow;
import dev.lockstep.internal.state.Round;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.CompactionSchedule;
import dev.lockstep.statemachine.replica.Rejections;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.transactions.PartitionTransactions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * The cuts that a partition is held for. They are replicated, so that a backup survives a change of
 * leaders, and leased, so that one whose client has died holds nothing for long.
 */
public final class CutLeases {
  static final char HOLD = 'k';

  /** All three are part of the replicated behaviour. */
  static final int MAX_HOLDS = 64;

  static final int MAX_HOLDS_PER_CALLER = 16;

  /** No renewal keeps a hold for longer, which bounds how late a record can expire. */
  static final Duration MAX_AGE = Duration.ofHours(24);

  private final LogHead.Builder head;
  private final PartitionTransactions transactions;
  private final Map<String, HoldRow> holds = new ConcurrentHashMap<>();

  CutLeases(RowCursor rows, LogHead.Builder head, PartitionTransactions transactions) {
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
    return running(timeMs).findAny().isPresent();
  }

  /** Whether retention could remove nothing, whatever is due. For any thread. */
  public boolean blocksExpiry(LogHead current, long timeMs) {
    return running(timeMs).anyMatch(hold -> hold.getStartOffset() <= current.getStartOffset());
  }

  /** Whether a round could remove nothing, and so would be due again at once. For any thread. */
  public boolean blocksRound(LogHead current, long timeMs) {
    long purgeable = CompactionSchedule.purgeBefore(current, timeMs);
    return running(timeMs)
        .anyMatch(
            hold ->
                stableOffset(hold) <= current.getCleaning().getCleanedOffset()
                    && (purgeable == 0 || purgeable > hold.getCleanedOffset()));
  }

  /** The cuts without which retention or compaction could free space. For any thread. */
  public List<String> keepingSpace(LogView view, long timeMs) {
    long firstKept = Retention.firstKept(view, timeMs);
    boolean compacts = view.head().getPolicy().getCompact();
    return running(timeMs)
        .filter(
            hold ->
                hold.getStartOffset() < firstKept
                    || (compacts && stableOffset(hold) < view.stableOffset()))
        .map(HoldRow::getCutId)
        .toList();
  }

  Verdict judge(ChangeHold change, LogView view, long timeMs, RowBatch rows) {
    HoldRow known = holds.get(change.getCutId());
    if (known == null) {
      // A hold that has gone is never renewed: records may have gone with it.
      return change.getAction() == ChangeHold.Action.TAKE
          ? take(change, view, timeMs, rows)
          : Verdict.getDefaultInstance();
    } else if (change.getAction() == ChangeHold.Action.RELEASE) {
      remove(known, rows);
    } else {
      put(known.toBuilder().setRenewedMs(timeMs), rows);
    }
    return Verdict.getDefaultInstance();
  }

  private Verdict take(ChangeHold change, LogView view, long timeMs, RowBatch rows) {
    dropLapsed(timeMs, rows);
    long own =
        holds.values().stream().filter(row -> row.getCaller().equals(change.getCaller())).count();
    if (holds.size() >= MAX_HOLDS || own >= MAX_HOLDS_PER_CALLER) {
      return Rejections.refuse(
          REASON_OVERLOADED,
          "At most %s backups can read a partition at once, and %s of one caller. Retry."
              .formatted(MAX_HOLDS, MAX_HOLDS_PER_CALLER));
    }
    put(
        HoldRow.newBuilder()
            .setCutId(change.getCutId())
            .setCaller(change.getCaller())
            .setTakenMs(timeMs)
            .setStartOffset(Math.max(head.getStartOffset(), Retention.firstKept(view, timeMs)))
            .setEndOffset(head.getEndOffset())
            .addAllOpenOffsets(
                transactions.open().stream().map(OpenRow::getFirstOffset).sorted().toList())
            .setCleanedOffset(head.getCleaning().getCleanedOffset())
            .setLeaseMs(change.getLeaseMs())
            .setRenewedMs(timeMs),
        rows);
    return Verdict.getDefaultInstance();
  }

  /** Retention may remove what lies below this offset. */
  long expiryLimit(long timeMs, RowBatch rows) {
    dropLapsed(timeMs, rows);
    return holds.values().stream().mapToLong(HoldRow::getStartOffset).min().orElse(Long.MAX_VALUE);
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

        Round.Builder round = head.getCleaningBuilder().getRoundBuilder();
        round
            .setLimit(Math.min(round.getLimit(), stableOffset(hold)))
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

  private Stream<HoldRow> running(long timeMs) {
    return holds.values().stream().filter(row -> !hasLapsed(row, timeMs));
  }

  private static long stableOffset(HoldRow hold) {
    return hold.getOpenOffsetsCount() > 0 ? hold.getOpenOffsets(0) : hold.getEndOffset();
  }

  private static boolean hasLapsed(HoldRow row, long timeMs) {
    return timeMs - row.getRenewedMs() > row.getLeaseMs()
        || timeMs - row.getTakenMs() > MAX_AGE.toMillis();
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
