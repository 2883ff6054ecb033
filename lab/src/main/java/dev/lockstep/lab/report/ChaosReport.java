package dev.lockstep.lab.report;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import dev.lockstep.lab.chaos.Chaos;
import dev.lockstep.lab.compare.Timeline;
import dev.lockstep.lab.history.Answer;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Write;
import java.io.BufferedWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** What a chaos run did, and what each checker made of it. */
public record ChaosReport(Chaos.Verdict verdict) implements Report {
  /** One bug can break a promise thousands of times. */
  private static final int EXAMPLES = 5;

  @Override
  public String toJson() {
    var mapper = new ObjectMapper();
    ObjectNode root =
        mapper
            .createObjectNode()
            .put("seed", verdict.run().seed())
            .put("durationMs", verdict.run().duration().toMillis())
            .put("passed", verdict.passed());
    counts().forEach(root::put);
    verdict.history().recoveries().stream()
        .max(Comparator.comparingLong(recovery -> recovery.to() - recovery.from()))
        .ifPresent(
            slowest ->
                root.putObject("slowestRecovery")
                    .put("of", slowest.what())
                    .put("ms", slowest.to() - slowest.from()));
    ArrayNode checkers = root.putArray("checkers");
    verdict
        .violations()
        .forEach(
            (checker, found) ->
                checkers
                    .addObject()
                    .put("name", checker.toString())
                    .put("violations", found.size())
                    .set("examples", mapper.valueToTree(examples(found))));
    ArrayNode faults = root.putArray("faults");
    for (Chaos.Blow blow : verdict.blows()) {
      faults
          .addObject()
          .put("atMs", blow.at())
          .put("kind", blow.kind().toString())
          .put("target", blow.target());
    }
    root.set("skipped", mapper.valueToTree(verdict.omissions()));
    return root.toPrettyString();
  }

  @Override
  public String toTable() {
    var table = new StringBuilder();
    verdict
        .violations()
        .forEach(
            (checker, found) -> {
              table.append("%-22s %s\n".formatted(checker, outcome(found)));
              examples(found).forEach(example -> table.append("    ").append(example).append('\n'));
            });
    verdict
        .omissions()
        .forEach(omission -> table.append("Skipped: ").append(omission).append('\n'));
    counts().entrySet().stream()
        .filter(count -> count.getValue() == 0)
        .forEach(
            none -> table.append("Not tested in so short a run: " + none.getKey() + " is 0.\n"));
    return table.append(summary()).append('\n').toString();
  }

  @Override
  public String toHtml() {
    var checkers = new StringBuilder();
    verdict
        .violations()
        .forEach(
            (checker, found) ->
                checkers.append(
                    "<tr><th>%s<td>%s<td><b class=\"%s\">%s</b>%s</tr>\n"
                        .formatted(
                            checker,
                            Html.escape(checker.description()),
                            found.isEmpty() ? "good" : "bad",
                            outcome(found),
                            Html.cells("small", examples(found)))));
    var faults = new LinkedHashMap<String, String>();
    verdict
        .blows()
        .forEach(blow -> faults.put(blow.at() + " ms", blow.kind() + ": " + blow.target()));
    var run = new LinkedHashMap<String, String>();
    counts().forEach((name, count) -> run.put(name, count.toString()));
    run.putAll(verdict.run().nodeSettings());
    return Html.page(
        "chaos.html",
        Map.of(
            "summary", Html.tag("p", summary()) + Html.cells("p", verdict.omissions()),
            "checkers", checkers.toString(),
            "timeline",
                TimelineChart.draw(
                    verdict.history(),
                    verdict.blows().stream()
                        .map(b -> new Timeline.Event(b.at(), b.kind().toString()))
                        .toList()),
            "conditions",
                Html.sections(ImmutableMap.of("Faults", faults, "Counts and settings", run))));
  }

  /** Every write, reading and answer, a line each, to look into a failure with. */
  public void writeHistoryTo(Path file) throws IOException {
    History history = verdict.history();
    try (BufferedWriter out = Files.newBufferedWriter(file)) {
      for (Write write : history.writes()) {
        out.write("%s sent at %s ms: %s\n".formatted(write.intent(), write.sentAt(), write));
      }
      for (Object line :
          Iterables.concat(
              history.answers(),
              history.outages(),
              history.recoveries(),
              history.readings(),
              history.books().deals(),
              history.books().statements(),
              history.books().tenures(),
              history.books().marks())) {
        out.write(line + "\n");
      }
    }
  }

  private String summary() {
    return String.format(
        Locale.ROOT,
        "Seed %d %s: %d faults, %,d of %,d writes acknowledged.",
        verdict.run().seed(),
        verdict.passed() ? "passed" : "FAILED",
        verdict.blows().size(),
        verdict.history().acknowledged().count(),
        verdict.history().writes().size());
  }

  /** A run in which these are zero has not tested what it is meant to. */
  private Map<String, Long> counts() {
    History history = verdict.history();
    var counts = new LinkedHashMap<String, Long>();
    counts.put("acknowledged", history.acknowledged().count());
    counts.put(
        "notWritten",
        history.writes().stream().filter(w -> w.fate() == Write.Fate.NOT_WRITTEN).count());
    counts.put(
        "unknown", history.writes().stream().filter(w -> w.fate() == Write.Fate.UNKNOWN).count());
    counts.put(
        "transactionsCommitted",
        history.books().deals().stream()
            .filter(deal -> deal.fate() == Write.Fate.ACKNOWLEDGED)
            .count());
    counts.put(
        "transactionsAborted",
        history.books().deals().stream()
            .filter(deal -> deal.fate() == Write.Fate.NOT_WRITTEN)
            .count());
    counts.put("recordsRead", history.readings().stream().mapToLong(r -> r.entries().size()).sum());
    counts.put("compactionAdvances", advances(Answer.Question.CLEANED));
    counts.put("retentionAdvances", advances(Answer.Question.START));
    return counts;
  }

  private long advances(Answer.Question question) {
    return verdict
        .history()
        .answers(question)
        .filter(answer -> answer.offset() > 0)
        .map(answer -> List.of(answer.partition(), answer.offset()))
        .distinct()
        .count();
  }

  private static String outcome(List<String> violations) {
    return violations.isEmpty() ? "ok" : "FAILED (" + violations.size() + ")";
  }

  private static List<String> examples(List<String> violations) {
    return violations.subList(0, Math.min(EXAMPLES, violations.size()));
  }
}
