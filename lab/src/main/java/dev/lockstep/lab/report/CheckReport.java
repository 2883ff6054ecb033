package dev.lockstep.lab.report;

import dev.lockstep.lab.check.CheckResult;
import dev.lockstep.lab.compare.Timeline;
import dev.lockstep.lab.history.BankEvent;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Write;
import java.util.ArrayList;
import java.util.List;

/** What a chaos run and an upgrade both report: a history under faults, and each check's result. */
public abstract class CheckReport implements Report {
  final History history;
  final List<CheckResult> checks;

  CheckReport(History history, List<CheckResult> checks) {
    this.history = history;
    this.checks = checks;
  }

  abstract String title();

  /** A line each, of which the last is the outcome. */
  abstract List<String> summary();

  abstract List<Timeline.Intervention> actions();

  public boolean passed() {
    return checks.stream().allMatch(CheckResult::passed);
  }

  String outcome() {
    return passed() ? "passed" : "FAILED";
  }

  String timeline() {
    return TimelineChart.draw(history, actions());
  }

  long transactions(Write.Outcome outcome) {
    return history.all(BankEvent.Transaction.class).stream()
        .filter(t -> t.outcome() == outcome)
        .count();
  }

  @Override
  public String template() {
    return "checks.html";
  }

  @Override
  public String toTable() {
    var lines = new ArrayList<String>();
    for (CheckResult check : checks) {
      lines.add("%-22s %s".formatted(check.name(), check.outcome()));
      check.examples().forEach(example -> lines.add("    " + example));
    }
    lines.addAll(summary());
    return String.join("\n", lines) + "\n";
  }
}
