package dev.lockstep.lab.report;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.lockstep.lab.explore.Explorer;
import dev.lockstep.lab.explore.Failure;
import dev.lockstep.lab.explore.Result;
import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.explore.schedule.Schedule;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** What a search covered, and the story of each failure. */
public record ExploreReport(Explorer.Verdict verdict) implements Report {
  @Override
  public String toJson() {
    var mapper = new ObjectMapper();
    ObjectNode root = mapper.createObjectNode();
    verdict.seed().ifPresent(seed -> root.put("seed", seed));
    root.put("durationMs", verdict.took().toMillis()).put("passed", verdict.passed());
    counts().forEach(root::put);
    ArrayNode failures = root.putArray("failures");
    for (Failure failure : verdict.failures()) {
      Result shrunk = failure.shrunk();
      ObjectNode entry =
          failures
              .addObject()
              .put("schedule", shrunk.ran().toString())
              .put("foundAs", failure.found().ran().toString())
              .put("rerun", rerun(shrunk.ran()));
      shrunk
          .violations()
          .forEach(
              violation ->
                  entry
                      .withArray("violations")
                      .addObject()
                      .put("name", violation.name())
                      .put("detail", violation.detail()));
      entry.set("story", mapper.valueToTree(shrunk.story()));
    }
    ArrayNode inconclusive = root.putArray("inconclusive");
    for (Result result : verdict.coverage().inconclusive()) {
      inconclusive
          .addObject()
          .put("schedule", result.planned().toString())
          .put("reason", result.obstacle().orElseThrow());
    }
    ArrayNode operations = root.putArray("operations");
    verdict
        .coverage()
        .steps()
        .forEach(
            (operation, steps) ->
                operations
                    .addObject()
                    .put("name", operation.toString())
                    .put("steps", steps)
                    .put("schedules", schedulesOf(operation)));
    root.set("faults", mapper.valueToTree(faults()));
    return root.toPrettyString();
  }

  @Override
  public String toTable() {
    var table = new StringBuilder();
    operations()
        .forEach(
            (operation, coverage) -> table.append("%-22s %s\n".formatted(operation, coverage)));
    verdict.failures().forEach(failure -> table.append('\n').append(storyOf(failure)).append('\n'));
    inconclusive().forEach(line -> table.append(line).append('\n'));
    return table.append(summary()).append('\n').toString();
  }

  @Override
  public String toHtml() {
    var sections = new LinkedHashMap<String, Map<String, String>>();
    sections.put("Operations", operations());
    sections.put("Faults", Maps.transformValues(faults(), String::valueOf));
    sections.put("Counts", Maps.transformValues(counts(), String::valueOf));
    return Html.page(
        "explore.html",
        Map.of(
            "summary", Html.tag("p", summary()) + Html.cells("p", inconclusive()),
            "failures",
                Html.cells("pre", verdict.failures().stream().map(ExploreReport::storyOf).toList()),
            "coverage", Html.sections(sections)));
  }

  /** Every schedule that was run, and every step of those that did not pass, a line each. */
  public void writeDetailsTo(Path directory) throws IOException {
    Files.write(
        directory.resolve("schedules.txt"),
        Lists.transform(verdict.coverage().schedules(), Schedule::toString));
    var traces = new ArrayList<String>();
    for (Result result :
        Iterables.concat(
            Lists.transform(verdict.failures(), Failure::shrunk),
            verdict.coverage().inconclusive())) {
      traces.add(result.ran().toString());
      traces.addAll(result.trace());
    }
    Files.write(directory.resolve("traces.txt"), traces);
  }

  private static String storyOf(Failure failure) {
    Schedule shrunk = failure.shrunk().ran();
    var story = new StringBuilder("FAILED: " + shrunk + "\n");
    if (!shrunk.equals(failure.found().ran())) {
      story.append("Shrunk from: ").append(failure.found().ran()).append('\n');
    }
    failure.shrunk().story().forEach(line -> story.append(line).append('\n'));
    return story.append("To run it again: ").append(rerun(shrunk)).append('\n').toString();
  }

  private static String rerun(Schedule schedule) {
    return "lockstep lab explore --schedule '" + schedule + "'";
  }

  private List<String> inconclusive() {
    return verdict.coverage().inconclusive().stream()
        .map(
            result ->
                "Inconclusive: %s. %s".formatted(result.planned(), result.obstacle().orElseThrow()))
        .toList();
  }

  private Map<String, String> operations() {
    var lines = new LinkedHashMap<String, String>();
    verdict
        .coverage()
        .steps()
        .forEach(
            (operation, steps) ->
                lines.put(
                    operation.toString(),
                    "%s steps, %s schedules".formatted(steps, schedulesOf(operation))));
    return lines;
  }

  private long schedulesOf(Operation operation) {
    return count(schedule -> schedule.operation() == operation);
  }

  private Map<String, Long> faults() {
    return verdict.coverage().schedules().stream()
        .flatMap(schedule -> schedule.injections().stream())
        .collect(
            Collectors.groupingBy(
                injection -> injection.fault().kind().toString(),
                TreeMap::new,
                Collectors.counting()));
  }

  private Map<String, Long> counts() {
    var counts = new LinkedHashMap<String, Long>();
    counts.put("schedules", count(schedule -> true));
    counts.put("withTwoFaults", count(schedule -> schedule.injections().size() > 1));
    counts.put("withSplit", count(schedule -> !schedule.side().isEmpty()));
    counts.put("missed", (long) verdict.coverage().missed());
    counts.put("events", verdict.coverage().events());
    counts.put("acknowledged", verdict.coverage().acknowledged());
    return counts;
  }

  private long count(Predicate<Schedule> which) {
    return verdict.coverage().schedules().stream().filter(which).count();
  }

  private String summary() {
    return String.format(
        Locale.ROOT,
        "%s %s: %,d schedules, %d failed, %,d events checked.",
        verdict.seed().map(seed -> "Seed " + seed).orElse("The schedule"),
        verdict.passed() ? "passed" : verdict.failures().isEmpty() ? "is inconclusive" : "FAILED",
        verdict.coverage().schedules().size(),
        verdict.failures().size(),
        verdict.coverage().events());
  }
}
