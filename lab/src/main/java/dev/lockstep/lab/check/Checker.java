package dev.lockstep.lab.check;

import com.google.common.collect.Iterables;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.HistoryEvent.Crash;
import dev.lockstep.lab.history.HistoryEvent.Wait;
import dev.lockstep.lab.support.Labels;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** A way to violate a guarantee. */
public enum Checker {
  LOST_WRITE("An acknowledged record is missing, or expired too soon", LossChecks::lostWrites),
  DUPLICATE("A record is at two offsets", OffsetChecks::duplicates),
  OFFSET_CONFLICT("An offset has held two records", OffsetChecks::conflicts),
  REORDERING("A producer's records are not in the order sent", OffsetChecks::reorderings),
  FAILED_WRITE_VISIBLE("A record was read that was refused, or never sent", OffsetChecks::phantoms),
  READER_OUT_OF_STEP("A reader skipped a record or went back", ReadChecks::outOfStep),
  STALE_READ("An end offset or a look-up missed an earlier acknowledgement", ReadChecks::stale),
  RESURRECTED_KEY(
      "A replica or a reader has a value that was deleted", CompactionChecks::resurrected),
  LOST_LATEST_VALUE(
      "A replica or a reader lacks a key's latest value", CompactionChecks::lostLatest),
  TWO_WINNERS("Two appends succeeded on one condition", OffsetChecks::twoWinners),
  REPLICAS_DIFFER(
      "Replicas serve different records, or one needed repair", ReplicaChecks::differences),
  COMPACTION_PAST_GATE(
      "Records were compacted that an absent node lacks", ReplicaChecks::pastTheGate),
  ABORTED_READ(
      "A reader of committed records was given an aborted one", TransactionChecks::abortedReads),
  TORN_TRANSACTION(
      "A committed transaction is missing, wholly or in part", TransactionChecks::torn),
  STUCK_STABLE_OFFSET("A transaction stayed open, and holds up readers", TransactionChecks::stuck),
  WRONG_MONEY(
      "The total is off, or a transfer was not applied exactly once",
      TransactionChecks::wrongMoney),
  TWO_OWNERS("Two members read a partition at once", GroupChecks::twoOwners),
  OFFSET_MOVED_BACK("A group's committed offset went back", GroupChecks::offsetsMovingBack),
  GROUP_SKIPPED("A group with automatic commits skipped a record", GroupChecks::skipped),
  NO_PROGRESS("The cluster did not recover once its faults were healed", Checker::failedWaits),
  CRASH(
      "A node ended by itself, or a client met an error that no fault explains",
      (history, found) -> history.all(Crash.class).forEach(c -> found.add("%s", c.report())));

  private final String description;

  @SuppressWarnings("ImmutableEnumChecker") // A pure function.
  private final BiConsumer<History, Findings> check;

  Checker(String description, BiConsumer<History, Findings> check) {
    this.description = description;
    this.check = check;
  }

  public String description() {
    return description;
  }

  /** A sentence for each violation. */
  public List<String> violations(History history) {
    var found = new Findings();
    check.accept(history, found);
    return found.sentences;
  }

  public static List<CheckResult> checkAll(History history) {
    return Stream.of(values())
        .map(c -> new CheckResult(c.toString(), c.description, c.violations(history)))
        .toList();
  }

  private static void failedWaits(History history, Findings found) {
    for (Wait wait : Iterables.filter(history.all(Wait.class), any -> !any.succeeded())) {
      found.add("Timed out waiting for %s, from %s to %s ms.", wait.what(), wait.from(), wait.to());
    }
  }

  @Override
  public String toString() {
    return Labels.of(this);
  }
}
