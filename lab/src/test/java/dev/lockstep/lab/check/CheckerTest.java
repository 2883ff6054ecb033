package dev.lockstep.lab.check;

import static dev.lockstep.lab.history.Answer.Question.CLEANED;
import static dev.lockstep.lab.history.Answer.Question.END;
import static dev.lockstep.lab.history.Answer.Question.LATEST_OF_KEY;
import static dev.lockstep.lab.history.Answer.Question.START;
import static dev.lockstep.lab.history.Reading.Kind.CAUGHT_UP;
import static dev.lockstep.lab.history.Reading.Kind.LEADER;
import static dev.lockstep.lab.history.Reading.Kind.PARTIAL;
import static dev.lockstep.lab.history.Reading.Kind.REPLICA;
import static dev.lockstep.lab.history.Write.Fate.ACKNOWLEDGED;
import static dev.lockstep.lab.history.Write.Fate.NOT_WRITTEN;
import static dev.lockstep.lab.history.Write.Fate.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Intent;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** For each checker, a history that it rejects, and beside it the nearest that none may. */
class CheckerTest {
  private final Story log = new Story(Story.LOG);
  private final Story table = new Story(Story.TABLE);

  @Test
  void anAcknowledgedRecordMustBeAtTheLeader() {
    Entry kept = log.put("a", 0);
    log.put("b", 1);
    log.leaderHas(kept);

    assertThat(log.verdict()).containsExactly(Checker.LOST_WRITE);
  }

  @Test
  void aRecordOfUnknownOutcomeMayBeThereOrNot() {
    Entry there = log.write("a", false, Optional.empty(), UNKNOWN, 0);
    log.write("b", false, Optional.empty(), UNKNOWN, 1);
    log.leaderHas(there);

    assertThat(log.verdict()).isEmpty();
  }

  @Test
  void withNoLeaderAnySurvivorWillDoButSomeoneMustHaveIt() {
    Entry record = log.put("a", 0);
    assertThat(log.verdict()).containsExactly(Checker.LOST_WRITE);

    log.read(REPLICA, 0, record);
    assertThat(log.verdict()).isEmpty();
  }

  @Test
  void retentionMayTakeOnlyWhatIsOldEnough() {
    assertThat(expiredAfter(Duration.ofSeconds(58)).verdict()).isEmpty();
    assertThat(expiredAfter(Duration.ofSeconds(30)).verdict()).containsExactly(Checker.LOST_WRITE);
  }

  @Test
  void onlyWrongClocksOfAMajorityInItsLifetimeExcuseAnEarlyExpiry() {
    Story story = expiredAfter(Duration.ofSeconds(50));
    story.wrongClocks.add(new History.WrongClocks(60_000, 70_000));
    assertThat(story.verdict()).containsExactly(Checker.LOST_WRITE);

    story.wrongClocks.add(new History.WrongClocks(10_000, 20_000));
    assertThat(story.verdict()).isEmpty();
  }

  private static Story expiredAfter(Duration age) {
    var story = new Story(Story.EXPIRING);
    story.put("a", 0);
    story.now += age.toMillis();
    story.answer(START, "", 1);
    story.read(LEADER, 1);
    return story;
  }

  @Test
  void aRetryMustNotBeStoredAgain() {
    Entry record = log.put("a", 0);
    log.leaderHas(record, new Entry(1, record.id(), "a", false));

    assertThat(log.verdict()).containsExactly(Checker.DUPLICATE);
  }

  @Test
  void aReaderMustNotSeeWhatIsLaterReplaced() {
    Entry retracted = log.write("a", false, Optional.empty(), UNKNOWN, 0);
    log.read(PARTIAL, 0, retracted);
    log.leaderHas(log.put("b", 0));

    assertThat(log.verdict()).containsExactly(Checker.OFFSET_CONFLICT);
  }

  @Test
  void aLaterRecordMustNotOvertakeAnEarlierOne() {
    Entry earlier = log.put("a", 1);
    log.leaderHas(log.put("b", 0), earlier);

    assertThat(log.verdict()).containsExactly(Checker.REORDERING);
  }

  @Test
  void aRefusedRecordMustNotBeRead() {
    log.leaderHas(log.write("a", false, Optional.empty(), NOT_WRITTEN, 0));

    assertThat(log.verdict()).containsExactly(Checker.FAILED_WRITE_VISIBLE);
  }

  @Test
  void aRecordWithOneWrongByteWasNeverSent() {
    Entry sent = log.write("a", false, Optional.empty(), UNKNOWN, 0);
    var intent = new Intent(sent.id(), "writer", Story.LOG, "a", false, Optional.empty());
    byte[] value = intent.value();
    assertThat(Entry.of(0, intent.idBytes(), intent.keyBytes(), value)).isEqualTo(sent);

    value[50]++;
    log.leaderHas(Entry.of(0, intent.idBytes(), intent.keyBytes(), value));

    assertThat(log.verdict()).containsExactly(Checker.FAILED_WRITE_VISIBLE);
  }

  @Test
  void aReaderMustNotSkip() {
    Entry[] all = {log.put("a", 0), log.put("b", 1), log.put("c", 2)};
    log.leaderHas(all);
    log.read(PARTIAL, 0, all[0], all[2]);

    assertThat(log.verdict()).containsExactly(Checker.READER_OUT_OF_STEP);
  }

  @Test
  void aReaderMustNotGoBack() {
    Entry[] all = {log.put("a", 0), log.put("b", 1)};
    log.leaderHas(all);
    log.read(PARTIAL, 0, all[0], all[1], all[1]);

    assertThat(log.verdict()).containsExactly(Checker.READER_OUT_OF_STEP);
  }

  @Test
  void aReaderOfATableMaySkipOnlyWhatWasCompacted() {
    table.put("a", 0);
    Entry[] left = {table.put("a", 1), table.put("b", 2)};
    table.leaderHas(left);
    table.read(PARTIAL, 0, left);
    assertThat(table.verdict()).isEmpty();

    table.read(PARTIAL, 0, left[1]);
    assertThat(table.verdict()).containsExactly(Checker.READER_OUT_OF_STEP);
  }

  @Test
  void anEndOffsetMustCoverEveryEarlierAcknowledgement() {
    log.answer(END, "", 0);
    log.leaderHas(log.put("a", 0));
    log.answer(END, "", 1);
    assertThat(log.verdict()).isEmpty();

    log.answer(END, "", 0);
    assertThat(log.verdict()).containsExactly(Checker.STALE_READ);
  }

  @Test
  void aLookUpMustNotGiveAnOverruledRecord() {
    table.leaderHas(table.put("a", 0), table.put("a", 1), table.put("b", 2));
    table.answer(LATEST_OF_KEY, "a", 1);
    assertThat(table.verdict()).isEmpty();

    table.answer(LATEST_OF_KEY, "a", 0);
    assertThat(table.verdict()).containsExactly(Checker.STALE_READ);
  }

  @Test
  void aReaderMustNotKeepADeletedKey() {
    Entry value = table.put("a", 0);
    Entry tombstone = table.delete("a", 1);
    table.leaderHas();
    table.read(CAUGHT_UP, 0, value, tombstone);
    table.read(PARTIAL, 0, value);
    assertThat(table.verdict()).isEmpty();

    table.read(CAUGHT_UP, 0, value);
    assertThat(table.verdict()).containsExactly(Checker.RESURRECTED_KEY);
  }

  @Test
  void compactionMustKeepTheLatestValue() {
    Entry older = table.put("a", 0);
    table.put("a", 1);
    table.leaderHas(older);

    assertThat(table.verdict()).containsExactly(Checker.LOST_LATEST_VALUE);
  }

  @Test
  void onlyADeleteOfUnknownOutcomeExcusesAMissingKey() {
    table.put("a", 0);
    table.leaderHas();
    table.write("a", true, Optional.empty(), NOT_WRITTEN, 1);
    assertThat(table.verdict()).containsExactly(Checker.LOST_LATEST_VALUE);

    table.write("a", true, Optional.empty(), UNKNOWN, 1);
    assertThat(table.verdict()).isEmpty();
  }

  @Test
  void aConditionHasOneWinnerEvenIfTheOtherWasNotTold() {
    Optional<String> absent = Optional.of("a absent");
    Entry untold = table.write("a", false, absent, UNKNOWN, 0);
    table.leaderHas(table.write("a", false, absent, ACKNOWLEDGED, 1));
    assertThat(table.verdict()).isEmpty();

    table.read(PARTIAL, 0, untold);
    assertThat(table.verdict()).containsExactly(Checker.TWO_WINNERS);
  }

  @Test
  void replicasMustServeTheSame() {
    log.leaderHas(log.put("a", 0));
    log.read(REPLICA, 0);

    assertThat(log.verdict()).containsExactly(Checker.REPLICAS_DIFFER);
  }

  @Test
  void replicasOfATableMayBeCleanedToDifferentPoints() {
    Entry older = table.put("a", 0);
    Entry latest = table.put("a", 1);
    table.leaderHas(latest);
    table.read(REPLICA, 0, older, latest);

    assertThat(table.verdict()).isEmpty();
  }

  @Test
  void aRepairShowsThatReplicasHadDiffered() {
    log.damage.add("n2 was outvoted");

    assertThat(log.verdict()).containsExactly(Checker.REPLICAS_DIFFER);
  }

  @Test
  void cleaningMustNotPassWhatAnAbsentNodeLacks() {
    Entry before = table.put("a", 0);
    table.outages.add(new History.Outage("n3", table.now, 1000));
    table.leaderHas(before, table.put("b", 1));
    table.answer(CLEANED, "", 1);
    assertThat(table.verdict()).isEmpty();

    table.answer(CLEANED, "", 2);
    assertThat(table.verdict()).containsExactly(Checker.COMPACTION_PAST_GATE);
  }

  @Test
  void aHealedClusterMustRecover() {
    log.recoveries.add(new History.Recovery("a write", 0, 5, true));
    assertThat(log.verdict()).isEmpty();

    log.recoveries.add(new History.Recovery("a write", 10, 90_000, false));
    assertThat(log.verdict()).containsExactly(Checker.NO_PROGRESS);
  }

  @Test
  void noNodeMayEndByItself() {
    log.crashes.add("n1 exited with code 1");

    assertThat(log.verdict()).containsExactly(Checker.CRASH);
  }
}
