package dev.lockstep.lab.check;

import static dev.lockstep.lab.history.OffsetQuery.QueryType.CLEANED;
import static dev.lockstep.lab.history.OffsetQuery.QueryType.END;
import static dev.lockstep.lab.history.OffsetQuery.QueryType.LATEST_OF_KEY;
import static dev.lockstep.lab.history.OffsetQuery.QueryType.START;
import static dev.lockstep.lab.history.PartitionRead.Scope.CAUGHT_UP;
import static dev.lockstep.lab.history.PartitionRead.Scope.LEADER;
import static dev.lockstep.lab.history.PartitionRead.Scope.PARTIAL;
import static dev.lockstep.lab.history.PartitionRead.Scope.REPLICA;
import static dev.lockstep.lab.history.Write.Outcome.ACKNOWLEDGED;
import static dev.lockstep.lab.history.Write.Outcome.NOT_WRITTEN;
import static dev.lockstep.lab.history.Write.Outcome.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.lab.history.HistoryEvent.Crash;
import dev.lockstep.lab.history.HistoryEvent.Damage;
import dev.lockstep.lab.history.HistoryEvent.Outage;
import dev.lockstep.lab.history.HistoryEvent.Wait;
import dev.lockstep.lab.history.HistoryEvent.WrongClocks;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.ReadRecord;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** For each checker, a history that it rejects, and beside it the nearest that none may. */
class CheckerTest {
  private final HistoryBuilder log = new HistoryBuilder(HistoryBuilder.LOG);
  private final HistoryBuilder table = new HistoryBuilder(HistoryBuilder.TABLE);

  @Test
  void anAcknowledgedRecordMustBeAtTheLeader() {
    ReadRecord kept = log.put("a", 0);
    log.put("b", 1);
    log.leaderHas(kept);

    assertThat(log.failedCheckers()).containsExactly(Checker.LOST_WRITE);
  }

  @Test
  void aRecordOfUnknownOutcomeMayBeThereOrNot() {
    ReadRecord there = log.write("a", false, Optional.empty(), UNKNOWN, 0);
    log.write("b", false, Optional.empty(), UNKNOWN, 1);
    log.leaderHas(there);

    assertThat(log.failedCheckers()).isEmpty();
  }

  @Test
  void withNoLeaderAnySurvivorWillDoButSomeoneMustHaveIt() {
    ReadRecord record = log.put("a", 0);
    assertThat(log.failedCheckers()).containsExactly(Checker.LOST_WRITE);

    log.read(REPLICA, 0, record);
    assertThat(log.failedCheckers()).isEmpty();
  }

  @Test
  void retentionMayTakeOnlyWhatIsOldEnough() {
    assertThat(expiredAfter(Duration.ofSeconds(58)).failedCheckers()).isEmpty();
    assertThat(expiredAfter(Duration.ofSeconds(30)).failedCheckers())
        .containsExactly(Checker.LOST_WRITE);
  }

  @Test
  void onlyWrongClocksOfAMajorityInItsLifetimeExcuseAnEarlyExpiry() {
    HistoryBuilder history = expiredAfter(Duration.ofSeconds(50));
    history.events.add(new WrongClocks(60_000, 70_000));
    assertThat(history.failedCheckers()).containsExactly(Checker.LOST_WRITE);

    history.events.add(new WrongClocks(10_000, 20_000));
    assertThat(history.failedCheckers()).isEmpty();
  }

  private static HistoryBuilder expiredAfter(Duration age) {
    var history = new HistoryBuilder(HistoryBuilder.EXPIRING);
    history.put("a", 0);
    history.now += age.toMillis();
    history.query(START, "", 1);
    history.read(LEADER, 1);
    return history;
  }

  @Test
  void aRetryMustNotBeStoredAgain() {
    ReadRecord record = log.put("a", 0);
    log.leaderHas(record, new ReadRecord(1, record.id(), "a", false));

    assertThat(log.failedCheckers()).containsExactly(Checker.DUPLICATE);
  }

  @Test
  void onlyKafkasProducerMayRepeatARecordAndOnlyBehindOneThatTimedOut() {
    assertThat(repeatsSecond("kafka-writer", 10, 30)).isEmpty();
    assertThat(repeatsSecond("writer", 10, 30)).containsExactly(Checker.DUPLICATE);
    assertThat(repeatsSecond("kafka-writer", 21, 30)).containsExactly(Checker.DUPLICATE);
    assertThat(repeatsSecond("kafka-writer", 10, 20)).containsExactly(Checker.DUPLICATE);
  }

  /** The first record fails at 20. */
  private static List<Checker> repeatsSecond(String writer, long sentAt, long failedAt) {
    var history = new HistoryBuilder(HistoryBuilder.LOG);
    var unused = history.timesOut(writer, 0, 20);
    long second = history.timesOut(writer, sentAt, failedAt);
    history.leaderHas(new ReadRecord(0, second, "a", false), new ReadRecord(1, second, "a", false));
    return history.failedCheckers();
  }

  @Test
  void aReaderMustNotSeeWhatIsLaterReplaced() {
    ReadRecord retracted = log.write("a", false, Optional.empty(), UNKNOWN, 0);
    log.read(PARTIAL, 0, retracted);
    log.leaderHas(log.put("b", 0));

    assertThat(log.failedCheckers()).containsExactly(Checker.OFFSET_CONFLICT);
  }

  @Test
  void aLaterRecordMustNotOvertakeAnEarlierOne() {
    ReadRecord earlier = log.put("a", 1);
    log.leaderHas(log.put("b", 0), earlier);

    assertThat(log.failedCheckers()).containsExactly(Checker.REORDERING);
  }

  @Test
  void aRefusedRecordMustNotBeRead() {
    log.leaderHas(log.write("a", false, Optional.empty(), NOT_WRITTEN, 0));

    assertThat(log.failedCheckers()).containsExactly(Checker.FAILED_WRITE_VISIBLE);
  }

  @Test
  void aRecordWithOneWrongByteWasNeverSent() {
    ReadRecord sent = log.write("a", false, Optional.empty(), UNKNOWN, 0);
    var invocation =
        new Invocation(sent.id(), "writer", HistoryBuilder.LOG, "a", false, Optional.empty());
    byte[] value = invocation.value();
    assertThat(ReadRecord.of(0, invocation.idBytes(), invocation.keyBytes(), value))
        .isEqualTo(sent);

    value[50]++;
    log.leaderHas(ReadRecord.of(0, invocation.idBytes(), invocation.keyBytes(), value));

    assertThat(log.failedCheckers()).containsExactly(Checker.FAILED_WRITE_VISIBLE);
  }

  @Test
  void aReaderMustNotSkip() {
    ReadRecord[] all = {log.put("a", 0), log.put("b", 1), log.put("c", 2)};
    log.leaderHas(all);
    log.read(PARTIAL, 0, all[0], all[2]);

    assertThat(log.failedCheckers()).containsExactly(Checker.READER_OUT_OF_STEP);
  }

  @Test
  void aReaderMustNotGoBack() {
    ReadRecord[] all = {log.put("a", 0), log.put("b", 1)};
    log.leaderHas(all);
    log.read(PARTIAL, 0, all[0], all[1], all[1]);

    assertThat(log.failedCheckers()).containsExactly(Checker.READER_OUT_OF_STEP);
  }

  @Test
  void aReaderOfATableMaySkipOnlyWhatWasCompacted() {
    table.put("a", 0);
    ReadRecord[] left = {table.put("a", 1), table.put("b", 2)};
    table.leaderHas(left);
    table.read(PARTIAL, 0, left);
    assertThat(table.failedCheckers()).isEmpty();

    table.read(PARTIAL, 0, left[1]);
    assertThat(table.failedCheckers()).containsExactly(Checker.READER_OUT_OF_STEP);
  }

  @Test
  void anEndOffsetMustCoverEveryEarlierAcknowledgement() {
    log.query(END, "", 0);
    log.leaderHas(log.put("a", 0));
    log.query(END, "", 1);
    assertThat(log.failedCheckers()).isEmpty();

    log.query(END, "", 0);
    assertThat(log.failedCheckers()).containsExactly(Checker.STALE_READ);
  }

  @Test
  void aLookUpMustNotGiveASupersededRecord() {
    table.leaderHas(table.put("a", 0), table.put("a", 1), table.put("b", 2));
    table.query(LATEST_OF_KEY, "a", 1);
    assertThat(table.failedCheckers()).isEmpty();

    table.query(LATEST_OF_KEY, "a", 0);
    assertThat(table.failedCheckers()).containsExactly(Checker.STALE_READ);
  }

  @Test
  void aReaderMustNotKeepADeletedKey() {
    ReadRecord value = table.put("a", 0);
    ReadRecord tombstone = table.delete("a", 1);
    table.leaderHas();
    table.read(CAUGHT_UP, 0, value, tombstone);
    table.read(PARTIAL, 0, value);
    assertThat(table.failedCheckers()).isEmpty();

    table.read(CAUGHT_UP, 0, value);
    assertThat(table.failedCheckers()).containsExactly(Checker.RESURRECTED_KEY);
  }

  @Test
  void compactionMustKeepTheLatestValue() {
    ReadRecord older = table.put("a", 0);
    table.put("a", 1);
    table.leaderHas(older);

    assertThat(table.failedCheckers()).containsExactly(Checker.LOST_LATEST_VALUE);
  }

  @Test
  void onlyADeleteOfUnknownOutcomeExcusesAMissingKey() {
    table.put("a", 0);
    table.leaderHas();
    table.write("a", true, Optional.empty(), NOT_WRITTEN, 1);
    assertThat(table.failedCheckers()).containsExactly(Checker.LOST_LATEST_VALUE);

    table.write("a", true, Optional.empty(), UNKNOWN, 1);
    assertThat(table.failedCheckers()).isEmpty();
  }

  @Test
  void aConditionHasOneWinnerEvenIfTheOtherHasNoOutcome() {
    Optional<String> absent = Optional.of("a absent");
    ReadRecord unknown = table.write("a", false, absent, UNKNOWN, 0);
    table.leaderHas(table.write("a", false, absent, ACKNOWLEDGED, 1));
    assertThat(table.failedCheckers()).isEmpty();

    table.read(PARTIAL, 0, unknown);
    assertThat(table.failedCheckers()).containsExactly(Checker.TWO_WINNERS);
  }

  @Test
  void replicasMustServeTheSame() {
    log.leaderHas(log.put("a", 0));
    log.read(REPLICA, 0);

    assertThat(log.failedCheckers()).containsExactly(Checker.REPLICAS_DIFFER);
  }

  @Test
  void replicasOfATableMayBeCleanedToDifferentPoints() {
    ReadRecord older = table.put("a", 0);
    ReadRecord latest = table.put("a", 1);
    table.leaderHas(latest);
    table.read(REPLICA, 0, older, latest);

    assertThat(table.failedCheckers()).isEmpty();
  }

  @Test
  void aRepairShowsThatReplicasHadDiffered() {
    log.events.add(new Damage("n2 was outvoted"));

    assertThat(log.failedCheckers()).containsExactly(Checker.REPLICAS_DIFFER);
  }

  @Test
  void cleaningMustNotPassWhatAnAbsentNodeLacks() {
    ReadRecord before = table.put("a", 0);
    table.events.add(new Outage("n3", table.now, 1000));
    table.leaderHas(before, table.put("b", 1));
    table.query(CLEANED, "", 1);
    assertThat(table.failedCheckers()).isEmpty();

    table.query(CLEANED, "", 2);
    assertThat(table.failedCheckers()).containsExactly(Checker.COMPACTION_PAST_GATE);
  }

  @Test
  void aHealedClusterMustRecover() {
    log.events.add(new Wait("a write", 0, 5, true));
    assertThat(log.failedCheckers()).isEmpty();

    log.events.add(new Wait("a write", 10, 90_000, false));
    assertThat(log.failedCheckers()).containsExactly(Checker.NO_PROGRESS);
  }

  @Test
  void noNodeMayEndByItself() {
    log.events.add(new Crash("n1 exited with code 1"));

    assertThat(log.failedCheckers()).containsExactly(Checker.CRASH);
  }
}
