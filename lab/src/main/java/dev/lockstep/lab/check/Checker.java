package dev.lockstep.lab.check;

import dev.lockstep.lab.history.History;
import dev.lockstep.lab.host.Labels;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** A way to break a promise. */
public enum Checker {
  LOST_WRITE("An acknowledged record is missing, or expired too soon", Losses::lostWrites),
  DUPLICATE("A record is at two offsets", Offsets::duplicates),
  OFFSET_CONFLICT("An offset has held two records", Offsets::conflicts),
  REORDERING("A producer's records are not in the order sent", Offsets::reorderings),
  FAILED_WRITE_VISIBLE("A record was read that was refused, or never sent", Offsets::phantoms),
  READER_OUT_OF_STEP("A reader skipped a record or went back", Reads::outOfStep),
  STALE_READ("An end offset or a look-up missed an earlier acknowledgement", Reads::stale),
  RESURRECTED_KEY("A replica or a reader has a value that was deleted", Tables::resurrected),
  LOST_LATEST_VALUE("A replica or a reader lacks a key's latest value", Tables::lostLatest),
  TWO_WINNERS("Two appends succeeded on one condition", Offsets::twoWinners),
  REPLICAS_DIFFER("Replicas serve different records, or one needed repair", Replicas::differences),
  COMPACTION_PAST_GATE("Records were compacted that an absent node lacks", Replicas::pastTheGate),
  ABORTED_READ(
      "A reader of committed records was given an aborted one", Transactions::abortedReads),
  TORN_TRANSACTION("A committed transaction is missing, wholly or in part", Transactions::torn),
  STUCK_STABLE_OFFSET("A transaction stayed open, and holds up readers", Transactions::stuck),
  WRONG_MONEY(
      "The total is off, or a transfer was not applied exactly once", Transactions::wrongMoney),
  TWO_OWNERS("Two members read a partition at once", Groups::twoOwners),
  OFFSET_MOVED_BACK("A group's committed offset went back", Groups::offsetsMovingBack),
  GROUP_SKIPPED("A group with automatic commits skipped a record", Groups::skipped),
  NO_PROGRESS("The cluster did not recover once its faults were healed", Liveness::stuck),
  CRASH(
      "A node ended by itself, or a client met an error that no fault explains",
      history -> history.crashes().stream());

  private final String description;

  @SuppressWarnings("ImmutableEnumChecker") // A pure function.
  private final Function<History, Stream<String>> check;

  Checker(String description, Function<History, Stream<String>> check) {
    this.description = description;
    this.check = check;
  }

  public String description() {
    return description;
  }

  /** A sentence for each violation; none if the promise held. */
  public List<String> violations(History history) {
    return check.apply(history).toList();
  }

  @Override
  public String toString() {
    return Labels.of(this);
  }
}
