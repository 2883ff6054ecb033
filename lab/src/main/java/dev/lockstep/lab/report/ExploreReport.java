package dev.lockstep.lab.report;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.lockstep.lab.explore.Explorer;
import dev.lockstep.lab.explore.Failure;
import dev.lockstep.lab.explore.ScheduleResult;
import dev.lockstep.lab.explore.schedule.Schedule;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;

/** What a search covered, and what happened in each failure. */
public record ExploreReport(Explorer.SearchResult search) implements Report {
  record OperationCoverage(String name, int steps, long schedules) {
    @Override
    public String toString() {
      return steps + " steps, " + schedules + " schedules";
    }
  }

  record Inconclusive(String schedule, String reason) {
    @Override
    public String toString() {
      return "Inconclusive: " + schedule + ". " + reason;
    }
  }

  @Override
  public String template() {
    return "explore.html";
  }

  @Override
  public void describe(ObjectNode json) {
    search.seed().ifPresent(seed -> json.put("seed", seed));
    json.put("durationMs", search.took().toMillis()).put("passed", search.passed());
    counts().forEach(json::put);
    ArrayNode failures = json.putArray("failures");
    for (Failure failure : search.failures()) {
      ScheduleResult shrunk = failure.shrunk();
      failures
          .addObject()
          .put("schedule", shrunk.ran().toString())
          .put("foundAs", failure.found().ran().toString())
          .put("rerun", rerun(shrunk.ran()))
          .putPOJO("violations", shrunk.violations())
          .putPOJO("story", shrunk.story());
    }
    json.putPOJO("inconclusive", inconclusive()).putPOJO("operations", operations());
    json.putPOJO("faults", faults());
  }

  @Override
  public String toTable() {
    var lines = new ArrayList<String>();
    operations().forEach(each -> lines.add("%-22s %s".formatted(each.name(), each)));
    failures().forEach(failure -> lines.add("\n" + failure));
    inconclusive().forEach(each -> lines.add(each.toString()));
    lines.add(summary());
    return String.join("\n", lines) + "\n";
  }

  @Override
  public Map<String, Map<String, ?>> facts() {
    var operations = Maps.uniqueIndex(operations(), OperationCoverage::name);
    return ImmutableMap.of("Operations", operations, "Faults", faults(), "Counts", counts());
  }

  List<String> failures() {
    return Lists.transform(search.failures(), ExploreReport::describeFailure);
  }

  /** Every schedule that was run, and every step of those that did not pass, a line each. */
  public void writeDetailsTo(Path directory) throws IOException {
    Files.write(
        directory.resolve("schedules.txt"),
        Lists.transform(search.coverage().schedules(), Schedule::toString));
    var traces = new ArrayList<String>();
    for (ScheduleResult result :
        Iterables.concat(
            Lists.transform(search.failures(), Failure::shrunk),
            search.coverage().inconclusive())) {
      traces.add(result.ran().toString());
      traces.addAll(result.trace());
    }
    Files.write(directory.resolve("traces.txt"), traces);
  }

  private static String describeFailure(Failure failure) {
    Schedule shrunk = failure.shrunk().ran();
    var text = new StringBuilder("FAILED: " + shrunk + "\n");
    if (!shrunk.equals(failure.found().ran())) {
      text.append("Shrunk from: ").append(failure.found().ran()).append('\n');
    }
    failure.shrunk().story().forEach(line -> text.append(line).append('\n'));
    return text.append("To run it again: ").append(rerun(shrunk)).append('\n').toString();
  }

  private static String rerun(Schedule schedule) {
    return "lockstep lab explore --schedule '" + schedule + "'";
  }

  List<Inconclusive> inconclusive() {
    return search.coverage().inconclusive().stream()
        .map(
            result -> new Inconclusive(result.planned().toString(), result.blocker().orElseThrow()))
        .toList();
  }

  private List<OperationCoverage> operations() {
    return search.coverage().steps().entrySet().stream()
        .map(
            e ->
                new OperationCoverage(
                    e.getKey().toString(), e.getValue(), count(s -> s.operation() == e.getKey())))
        .toList();
  }

  private Map<String, Long> faults() {
    return search.coverage().schedules().stream()
        .flatMap(schedule -> schedule.injections().stream())
        .collect(groupingBy(each -> each.fault().effect().toString(), TreeMap::new, counting()));
  }

  private Map<String, Long> counts() {
    return ImmutableMap.of(
        "schedules", count(schedule -> true),
        "withTwoFaults", count(schedule -> schedule.injections().size() > 1),
        "withSplit", count(schedule -> !schedule.side().isEmpty()),
        "missed", (long) search.coverage().missed(),
        "events", search.coverage().events(),
        "acknowledged", search.coverage().acknowledged());
  }

  private long count(Predicate<Schedule> which) {
    return search.coverage().schedules().stream().filter(which).count();
  }

  String summary() {
    return String.format(
        Locale.ROOT,
        "%s %s: %,d schedules, %d failed, %,d events checked.",
        search.seed().map(seed -> "Seed " + seed).orElse("The schedule"),
        search.passed() ? "passed" : search.failures().isEmpty() ? "is inconclusive" : "FAILED",
        search.coverage().schedules().size(),
        search.failures().size(),
        search.coverage().events());
  }
}
