package dev.lockstep.lab.report;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Joiner;
import com.google.common.collect.ImmutableMap;
import dev.lockstep.lab.check.CheckResult;
import dev.lockstep.lab.compare.Timeline;
import dev.lockstep.lab.history.Write;
import dev.lockstep.lab.upgrade.RollingUpgrade.UpgradeResult;
import java.util.List;
import java.util.Map;

/** The steps of a rolling upgrade, and what each check made of it. */
public final class UpgradeReport extends CheckReport {
  private final UpgradeResult result;

  public UpgradeReport(UpgradeResult result) {
    super(result.history(), result.checks());
    this.result = result;
  }

  @Override
  String title() {
    return "A rolling upgrade of Lockstep";
  }

  @Override
  public void describe(ObjectNode json) {
    counts().forEach(json.put("passed", passed())::put);
    for (CheckResult check : checks) {
      json.withObjectProperty("violations").put(check.name(), check.violations());
      json.withObjectProperty("examples").putPOJO(check.name(), check.examples());
    }
    json.putPOJO("steps", actions());
  }

  @Override
  List<Timeline.Intervention> actions() {
    return result.steps();
  }

  @Override
  public Map<String, Map<String, ?>> facts() {
    return Map.of("Counts", counts());
  }

  @Override
  List<String> summary() {
    return List.of(
        Joiner.on(", ").withKeyValueSeparator(": ").join(counts()),
        "The upgrade " + outcome() + ".");
  }

  private Map<String, Long> counts() {
    return ImmutableMap.of(
        "writes", (long) history.writes().size(),
        "acknowledged", history.acknowledged().count(),
        "transactionsCommitted", transactions(Write.Outcome.ACKNOWLEDGED),
        "restoredRecords", result.restoredRecords());
  }
}
