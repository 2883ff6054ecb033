package dev.lockstep.cli.records;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import dev.lockstep.cli.terminal.JsonObject;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What became of the input of {@code produce}, so that every line is accounted for. */
final class ProduceSummary {
  private static final int MAX_RANGES_SHOWN = 20;

  /** What became of a transaction, and so of every line. */
  enum TransactionOutcome {
    COMMITTED("The transaction is committed."),
    ABORTED("The transaction is aborted: none of its records counts."),
    UNKNOWN("All of the transaction's records count, or none does. Read the topic to see which.");

    private final String sentence;

    TransactionOutcome(String sentence) {
      this.sentence = sentence;
    }
  }

  private final Lines failed = new Lines();
  private final Lines unknown = new Lines();
  private long acknowledged;
  private @Nullable String problem;
  private long lastLineSent = -1;
  private @Nullable TransactionOutcome transaction;

  void acknowledged() {
    acknowledged++;
  }

  void failed(long line, String why) {
    failed.add(line);
    problem("Line " + line + ": " + why);
  }

  void unknown(long line, String why) {
    unknown.add(line);
    problem("Line " + line + ": " + why);
  }

  /** Only the first is kept: the others tend to follow from it. */
  void problem(String message) {
    if (problem == null) {
      problem = message;
    }
  }

  /** The input was not sent to its end. Line 0 means that none of it was. */
  void stoppedAfter(long line) {
    lastLineSent = line;
  }

  void transactionEnded(TransactionOutcome transaction) {
    this.transaction = transaction;
  }

  /** Null if the whole input was acknowledged. */
  @Nullable String problem() {
    return problem;
  }

  /** Sentences that say which lines to send again. */
  List<String> remainder() {
    var sentences = new ArrayList<String>();
    if (transaction != null) {
      return List.of(transaction.sentence);
    } else if (problem == null) {
      return List.of();
    } else if (lastLineSent == 0) {
      return List.of("Nothing was sent.");
    }
    if (failed.count > 0) {
      sentences.add("Not written: " + failed + ".");
    }
    if (unknown.count > 0) {
      sentences.add("Perhaps written, so sending again may duplicate: " + unknown + ".");
    }
    if (lastLineSent > 0) {
      sentences.add("Nothing after line " + lastLineSent + " was sent.");
    }
    return sentences;
  }

  String counts() {
    return "%s acknowledged, %s failed, %s unknown"
        .formatted(acknowledged, failed.count, unknown.count);
  }

  JsonObject toJson() {
    JsonObject json =
        new JsonObject()
            .with("acknowledged", acknowledged)
            .with("failed", failed.count)
            .with("unknown", unknown.count);
    return transaction == null ? json : json.with("transaction", transaction);
  }

  /** Sending stops at the first failure, so these are no more than were in flight. */
  private static final class Lines {
    private final RangeSet<Long> ranges = TreeRangeSet.create();
    private long count;

    void add(long line) {
      ranges.add(Range.closedOpen(line, line + 1));
      count++;
    }

    @Override
    public String toString() {
      String shown =
          ranges.asRanges().stream()
              .limit(MAX_RANGES_SHOWN)
              .map(Lines::show)
              .collect(joining(", ", count == 1 ? "line " : "lines ", ""));
      return ranges.asRanges().size() <= MAX_RANGES_SHOWN
          ? shown
          : shown + " and more up to line " + (ranges.span().upperEndpoint() - 1);
    }

    private static String show(Range<Long> range) {
      long first = range.lowerEndpoint();
      long last = range.upperEndpoint() - 1;
      return first == last ? Long.toString(first) : first + "-" + last;
    }
  }
}
