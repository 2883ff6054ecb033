package dev.lockstep.lab.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.BankEvent;
import dev.lockstep.lab.history.BankEvent.Consumed;
import dev.lockstep.lab.history.BankEvent.GroupOffset;
import dev.lockstep.lab.history.BankEvent.Input;
import dev.lockstep.lab.history.BankEvent.Ownership;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.history.BankEvent.PostingsRead;
import dev.lockstep.lab.history.BankEvent.StableOffset;
import dev.lockstep.lab.history.HistoryEvent;
import dev.lockstep.lab.history.Write;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * For each checker of groups and transactions, events that it rejects, and the nearest that none
 * may.
 */
class BankCheckerTest {
  private static final TopicPartition INPUT = new TopicPartition("transfers", 0);

  private final Set<Long> transfers = new HashSet<>();
  private final List<HistoryEvent> events = new ArrayList<>();

  @Test
  void anAbortedPostingMustNotBeReadEvenForAMoment() {
    List<Posting> aborted = transaction(1, Write.Outcome.NOT_WRITTEN);
    read(true, transaction(1, Write.Outcome.ACKNOWLEDGED));
    assertThat(failedCheckers()).isEmpty();
    read(false, aborted.subList(0, 1));
    assertThat(failedCheckers()).containsExactly(Checker.ABORTED_READ);
  }

  @Test
  void aTransactionOfUnknownOutcomeIsWholeOrAbsent() {
    List<Posting> unknown = transaction(1, Write.Outcome.UNKNOWN);
    read(true, transaction(1, Write.Outcome.ACKNOWLEDGED));
    assertThat(failedCheckers()).isEmpty();
    read(false, unknown.subList(0, 1));
    assertThat(failedCheckers()).containsExactly(Checker.TORN_TRANSACTION);
  }

  @Test
  void halfATransactionAlsoBreaksTheTotal() {
    read(true, transaction(1, Write.Outcome.ACKNOWLEDGED).subList(0, 1));
    assertThat(failedCheckers()).containsExactly(Checker.TORN_TRANSACTION, Checker.WRONG_MONEY);
  }

  @Test
  void compactionMustLeaveEachAccountACommittedPosting() {
    events.add(
        new PostingsRead("reader", true, transaction(1, Write.Outcome.ACKNOWLEDGED), Map.of()));
    assertThat(failedCheckers()).containsExactly(Checker.TORN_TRANSACTION);
  }

  @Test
  void aTransferMustNotBeAppliedTwice() {
    read(
        true,
        Stream.of(transaction(1, Write.Outcome.UNKNOWN), transaction(1, Write.Outcome.ACKNOWLEDGED))
            .flatMap(List::stream)
            .toList());
    assertThat(failedCheckers()).containsExactly(Checker.WRONG_MONEY);
  }

  @Test
  void aTransferThatIsInNoInputIsAppliedAtMostOnce() {
    var postings = List.of(new Posting(7, -7, "a", -5), new Posting(7, -7, "b", 5));
    events.add(new BankEvent.Transaction(7, Write.Outcome.ACKNOWLEDGED, postings));
    read(true, postings);
    assertThat(failedCheckers()).isEmpty();
    read(true, Stream.concat(postings.stream(), postings.stream()).toList());
    assertThat(failedCheckers()).containsExactly(Checker.WRONG_MONEY);
  }

  @Test
  void aTransferMustNotBeLeftOut() {
    transaction(1, Write.Outcome.NOT_WRITTEN);
    read(true, List.of());
    assertThat(failedCheckers()).containsExactly(Checker.WRONG_MONEY);
  }

  @Test
  void theStableOffsetMustReachTheEnd() {
    events.add(new StableOffset(INPUT, 5, 5));
    assertThat(failedCheckers()).isEmpty();
    events.add(new StableOffset(INPUT, 4, 5));
    assertThat(failedCheckers()).containsExactly(Checker.STUCK_STABLE_OFFSET);
  }

  @Test
  void ownersMustFollowOneAnother() {
    events.add(new Ownership("g", INPUT, "a", 0, 10));
    events.add(new Ownership("g", INPUT, "b", 10, 20));
    events.add(new Ownership("other", INPUT, "c", 0, 20));
    assertThat(failedCheckers()).isEmpty();
    events.add(new Ownership("g", INPUT, "a", 19, 30));
    assertThat(failedCheckers()).containsExactly(Checker.TWO_OWNERS);
  }

  @Test
  void anOffsetMustCoverEveryEarlierCommit() {
    events.add(new GroupOffset("g", INPUT, 7, false, 0, 10));
    events.add(new GroupOffset("g", INPUT, 6, true, 9, 12));
    assertThat(failedCheckers()).isEmpty();
    events.add(new GroupOffset("g", INPUT, 6, true, 11, 12));
    assertThat(failedCheckers()).containsExactly(Checker.OFFSET_MOVED_BACK);
  }

  @Test
  void aGroupMustBeGivenEveryRecord() {
    transfers.add(1L);
    assertThat(failedCheckers()).containsExactly(Checker.GROUP_SKIPPED);
  }

  private List<Posting> transaction(long transfer, Write.Outcome outcome) {
    long id = events.size();
    transfers.add(transfer);
    events.add(new Consumed(transfer));
    var postings = List.of(new Posting(id, transfer, "a", -5), new Posting(id, transfer, "b", 5));
    events.add(new BankEvent.Transaction(id, outcome, postings));
    return postings;
  }

  private void read(boolean whole, List<Posting> postings) {
    var latest = new HashMap<String, Posting>();
    postings.forEach(posting -> latest.put(posting.account(), posting));
    events.add(new PostingsRead("reader", whole, postings, latest));
  }

  private List<Checker> failedCheckers() {
    var history = new HistoryBuilder(HistoryBuilder.LOG);
    history.events.addAll(events);
    history.events.add(new Input(transfers));
    return history.failedCheckers();
  }
}
