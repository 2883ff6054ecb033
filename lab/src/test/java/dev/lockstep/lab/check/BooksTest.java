package dev.lockstep.lab.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Books;
import dev.lockstep.lab.history.Write;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * For each checker of groups and transactions, books that it rejects, and the nearest that none
 * may.
 */
class BooksTest {
  private static final TopicPartition INPUT = new TopicPartition("transfers", 0);

  private final Set<Long> transfers = new HashSet<>();
  private final Set<Long> audited = new HashSet<>();
  private final List<Books.Deal> deals = new ArrayList<>();
  private final List<Books.Statement> statements = new ArrayList<>();
  private final List<Books.Tenure> tenures = new ArrayList<>();
  private final List<Books.Mark> marks = new ArrayList<>();
  private final List<Books.Horizon> horizons = new ArrayList<>();

  @Test
  void anAbortedPostingMustNotBeReadEvenForAMoment() {
    List<Books.Posting> aborted = deal(1, Write.Fate.NOT_WRITTEN);
    read(true, deal(1, Write.Fate.ACKNOWLEDGED));
    assertThat(verdict()).isEmpty();
    read(false, aborted.subList(0, 1));
    assertThat(verdict()).containsExactly(Checker.ABORTED_READ);
  }

  @Test
  void aTransactionOfUnknownOutcomeIsWholeOrAbsent() {
    List<Books.Posting> unknown = deal(1, Write.Fate.UNKNOWN);
    read(true, deal(1, Write.Fate.ACKNOWLEDGED));
    assertThat(verdict()).isEmpty();
    read(false, unknown.subList(0, 1));
    assertThat(verdict()).containsExactly(Checker.TORN_TRANSACTION);
  }

  @Test
  void halfATransactionAlsoBreaksTheTotal() {
    read(true, deal(1, Write.Fate.ACKNOWLEDGED).subList(0, 1));
    assertThat(verdict()).containsExactly(Checker.TORN_TRANSACTION, Checker.WRONG_MONEY);
  }

  @Test
  void compactionMustLeaveEachAccountACommittedPosting() {
    statements.add(new Books.Statement("reader", true, deal(1, Write.Fate.ACKNOWLEDGED), Map.of()));
    assertThat(verdict()).containsExactly(Checker.TORN_TRANSACTION);
  }

  @Test
  void aTransferMustNotBeAppliedTwice() {
    read(
        true,
        Stream.of(deal(1, Write.Fate.UNKNOWN), deal(1, Write.Fate.ACKNOWLEDGED))
            .flatMap(List::stream)
            .toList());
    assertThat(verdict()).containsExactly(Checker.WRONG_MONEY);
  }

  @Test
  void aTransferMustNotBeLeftOut() {
    deal(1, Write.Fate.NOT_WRITTEN);
    read(true, List.of());
    assertThat(verdict()).containsExactly(Checker.WRONG_MONEY);
  }

  @Test
  void theStableOffsetMustReachTheEnd() {
    horizons.add(new Books.Horizon(INPUT, 5, 5));
    assertThat(verdict()).isEmpty();
    horizons.add(new Books.Horizon(INPUT, 4, 5));
    assertThat(verdict()).containsExactly(Checker.STUCK_STABLE_OFFSET);
  }

  @Test
  void ownersMustFollowOneAnother() {
    tenures.add(new Books.Tenure("g", INPUT, "a", 0, 10));
    tenures.add(new Books.Tenure("g", INPUT, "b", 10, 20));
    tenures.add(new Books.Tenure("other", INPUT, "c", 0, 20));
    assertThat(verdict()).isEmpty();
    tenures.add(new Books.Tenure("g", INPUT, "a", 19, 30));
    assertThat(verdict()).containsExactly(Checker.TWO_OWNERS);
  }

  @Test
  void anOffsetMustCoverEveryEarlierCommit() {
    marks.add(new Books.Mark("g", INPUT, 7, false, 0, 10));
    marks.add(new Books.Mark("g", INPUT, 6, true, 9, 12));
    assertThat(verdict()).isEmpty();
    marks.add(new Books.Mark("g", INPUT, 6, true, 11, 12));
    assertThat(verdict()).containsExactly(Checker.OFFSET_MOVED_BACK);
  }

  @Test
  void aGroupMustBeGivenEveryRecord() {
    transfers.add(1L);
    assertThat(verdict()).containsExactly(Checker.GROUP_SKIPPED);
  }

  private List<Books.Posting> deal(long transfer, Write.Fate fate) {
    long id = deals.size();
    transfers.add(transfer);
    audited.add(transfer);
    var postings =
        List.of(new Books.Posting(id, transfer, "a", -5), new Books.Posting(id, transfer, "b", 5));
    deals.add(new Books.Deal(id, fate, postings));
    return postings;
  }

  private void read(boolean whole, List<Books.Posting> postings) {
    var latest = new HashMap<String, Books.Posting>();
    postings.forEach(posting -> latest.put(posting.account(), posting));
    statements.add(new Books.Statement("reader", whole, postings, latest));
  }

  private List<Checker> verdict() {
    var story = new Story(Story.LOG);
    story.books =
        new Books(Optional.of(transfers), audited, deals, statements, tenures, marks, horizons);
    return story.verdict();
  }
}
