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
 * The leases by which backups' cuts block retention and compaction in a partition. They are
 * replicated, so that a backup survives a change of leader, and they expire, so that a client that
 * has died blocks nothing for long.
 */
public final class CutLeases {
  static final char LEASE = 'k';

  /** Replicas must agree on all three. */
  static final int MAX_LEASES = 64;

  static final int MAX_LEASES_PER_CALLER = 16;

  /** No renewal keeps a lease for longer, which bounds how late a record can expire. */
  static final Duration MAX_AGE = Duration.ofHours(24);

  private final LogHead.Builder head;
  private final PartitionTransactions transactions;
  private final Map<String, HoldRow> leases = new ConcurrentHashMap<>();

  CutLeases(RowCursor rows, LogHead.Builder head, PartitionTransactions transactions) {
    this.head = head;
    this.transactions = transactions;
    rows.forEach(LEASE, HoldRow.parser(), row -> leases.put(row.getCutId(), row));
  }

  /** Thread-safe. */
  public boolean has(String cutId) {
    return leases.containsKey(cutId);
  }

  /** Whether any lease is active. Thread-safe. */
  public boolean isHeld(long timeMs) {
    return active(timeMs).findAny().isPresent();
  }

  /** Whether retention could remove nothing, whatever is due. Thread-safe. */
  public boolean blocksExpiry(LogHead current, long timeMs) {
    return active(timeMs).anyMatch(lease -> lease.getStartOffset() <= current.getStartOffset());
  }

  /** Whether a round could remove nothing, and so would be due again at once. Thread-safe. */
  public boolean blocksRound(LogHead current, long timeMs) {
    long purgeable = CompactionSchedule.purgeBefore(current, timeMs);
    return active(timeMs)
        .anyMatch(
            lease ->
                stableOffset(lease) <= current.getCleaning().getCleanedOffset()
                    && (purgeable == 0 || purgeable > lease.getCleanedOffset()));
  }

  /** The cuts without which retention or compaction could free space. Thread-safe. */
  public List<String> keepingSpace(LogView view, long timeMs) {
    long firstKept = Retention.firstKept(view, timeMs);
    boolean compacts = view.head().getPolicy().getCompact();
    return active(timeMs)
        .filter(
            lease ->
                lease.getStartOffset() < firstKept
                    || (compacts && stableOffset(lease) < view.stableOffset()))
        .map(HoldRow::getCutId)
        .toList();
  }

  Verdict apply(ChangeHold change, LogView view, long timeMs, RowBatch rows) {
    HoldRow known = leases.get(change.getCutId());
    if (known == null) {
      // An expired lease is never renewed: records may have been removed since.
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
    dropExpired(timeMs, rows);
    long own =
        leases.values().stream().filter(row -> row.getCaller().equals(change.getCaller())).count();
    if (leases.size() >= MAX_LEASES || own >= MAX_LEASES_PER_CALLER) {
      return Rejections.refuse(
          REASON_OVERLOADED,
          "At most %s backups can read a partition at once, and %s of one caller. Retry."
              .formatted(MAX_LEASES, MAX_LEASES_PER_CALLER));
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
    dropExpired(timeMs, rows);
    return leases.values().stream().mapToLong(HoldRow::getStartOffset).min().orElse(Long.MAX_VALUE);
  }

  /**
   * Keeps a round that was just drafted from changing any key's value at a cut. A record may be
   * removed only if one in the cut supersedes it, and a tombstone only if what it deleted was gone
   * by then. A round from before a cut is within these limits already.
   */
  void limitRound(long timeMs, RowBatch rows) {
    dropExpired(timeMs, rows);
    if (head.getCleaning().hasRound()) {
      for (HoldRow lease : leases.values()) {

        Round.Builder round = head.getCleaningBuilder().getRoundBuilder();
        round
            .setLimit(Math.min(round.getLimit(), stableOffset(lease)))
            .setPurgeBefore(Math.min(round.getPurgeBefore(), lease.getCleanedOffset()));
      }
    }
  }

  private void dropExpired(long timeMs, RowBatch rows) {
    leases.values().stream()
        .filter(row -> hasExpired(row, timeMs))
        .toList()
        .forEach(row -> remove(row, rows));
  }

  private Stream<HoldRow> active(long timeMs) {
    return leases.values().stream().filter(row -> !hasExpired(row, timeMs));
  }

  private static long stableOffset(HoldRow lease) {
    return lease.getOpenOffsetsCount() > 0 ? lease.getOpenOffsets(0) : lease.getEndOffset();
  }

  private static boolean hasExpired(HoldRow row, long timeMs) {
    return timeMs - row.getRenewedMs() > row.getLeaseMs()
        || timeMs - row.getTakenMs() > MAX_AGE.toMillis();
  }

  private void put(HoldRow.Builder changed, RowBatch rows) {
    HoldRow row = changed.build();
    leases.put(row.getCutId(), row);
    rows.put(Keys.of(LEASE, row.getCutId()), row);
  }

  private void remove(HoldRow row, RowBatch rows) {
    leases.remove(row.getCutId());
    rows.delete(Keys.of(LEASE, row.getCutId()));
  }
}
