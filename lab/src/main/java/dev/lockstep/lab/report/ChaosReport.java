package dev.lockstep.lab.report;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.lockstep.lab.chaos.ChaosRun.ChaosResult;
import dev.lockstep.lab.compare.Timeline;
import dev.lockstep.lab.history.HistoryEvent.Wait;
import dev.lockstep.lab.history.OffsetQuery;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.Write;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** What a chaos run did, and what each checker made of it. */
public final class ChaosReport extends CheckReport {
  private final ChaosResult result;

  public ChaosReport(ChaosResult result) {
    super(result.history(), result.checks());
    this.result = result;
  }

  @Override
  String title() {
    return "Lockstep under chaos";
  }

  @Override
  public void describe(ObjectNode json) {
    json.put("seed", result.run().seed()).put("durationMs", result.run().duration().toMillis());
    counts().forEach(json.put("passed", passed())::put);
    history.all(Wait.class).stream()
        .max(Comparator.comparingLong(Wait::millis))
        .ifPresent(
            w -> json.putObject("slowestRecovery").put("of", w.what()).put("ms", w.millis()));
    json.putPOJO("checkers", checks).putPOJO("faults", result.faults());
    json.putPOJO("skipped", result.skipped());
  }

  @Override
  List<Timeline.Intervention> actions() {
    return Lists.transform(
        result.faults(), f -> new Timeline.Intervention(f.atMs(), f.kind().toString()));
  }

  @Override
  public Map<String, Map<String, ?>> facts() {
    var faults = new LinkedHashMap<String, Object>();
    result.faults().forEach(fault -> faults.put(fault.atMs() + " ms", fault));
    return ImmutableMap.of(
        "Faults", faults, "Counts", counts(), "Settings", result.run().nodeSettings());
  }

  /** Every write and every other event, a line each, to look into a failure with. */
  public void writeHistoryTo(Path file) throws IOException {
    Iterable<String> writes =
        Lists.transform(
            history.writes(), w -> w.invocation() + " sent at " + w.sentAt() + " ms: " + w);
    Files.write(
        file,
        Iterables.concat(writes, Iterables.transform(history.events().values(), Object::toString)));
  }

  @Override
  List<String> summary() {
    var lines = new ArrayList<>(Lists.transform(result.skipped(), "Skipped: "::concat));
    for (String name : Maps.filterValues(counts(), count -> count == 0).keySet()) {
      lines.add("Not tested in so short a run: " + name + " is 0.");
    }
    String writes =
        String.format(
            Locale.ROOT, "%,d of %,d", writes(Write.Outcome.ACKNOWLEDGED), history.writes().size());
    lines.add(
        "Seed %s %s: %s faults, %s writes acknowledged."
            .formatted(result.run().seed(), outcome(), result.faults().size(), writes));
    return lines;
  }

  /** A run in which these are zero has not tested what it is meant to. */
  private Map<String, Long> counts() {
    return ImmutableMap.of(
        "acknowledged", writes(Write.Outcome.ACKNOWLEDGED),
        "notWritten", writes(Write.Outcome.NOT_WRITTEN),
        "unknown", writes(Write.Outcome.UNKNOWN),
        "transactionsCommitted", transactions(Write.Outcome.ACKNOWLEDGED),
        "transactionsAborted", transactions(Write.Outcome.NOT_WRITTEN),
        "recordsRead",
            history.all(PartitionRead.class).stream().mapToLong(r -> r.entries().size()).sum(),
        "compactionAdvances", advances(OffsetQuery.QueryType.CLEANED),
        "retentionAdvances", advances(OffsetQuery.QueryType.START));
  }

  private long writes(Write.Outcome outcome) {
    return history.writes().stream().filter(write -> write.outcome() == outcome).count();
  }

  private long advances(OffsetQuery.QueryType type) {
    return history
        .queries(type)
        .filter(query -> query.offset() > 0)
        .map(query -> List.of(query.partition(), query.offset()))
        .distinct()
        .count();
  }
}
