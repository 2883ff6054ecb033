package dev.lockstep.lab.report;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.lab.chaos.ChaosFault;
import dev.lockstep.lab.chaos.ChaosRun;
import dev.lockstep.lab.chaos.ChaosRun.ChaosResult;
import dev.lockstep.lab.chaos.ChaosRun.InjectedFault;
import dev.lockstep.lab.check.CheckResult;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.compare.Timeline;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.HistoryEvent.Crash;
import dev.lockstep.lab.history.HistoryEvent.Wait;
import dev.lockstep.lab.upgrade.RollingUpgrade.UpgradeResult;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckReportTest {
  private final History history =
      new History(
          Map.of(), List.of(), List.of(new Crash("<n1> exited"), new Wait("a write", 5, 12, true)));
  private final List<CheckResult> checks = Checker.checkAll(history);

  @TempDir Path scratch;

  @Test
  void aFailedChaosRunShowsItsViolationInEveryForm() throws IOException {
    var fault = new InjectedFault(3, ChaosFault.FaultType.POWER_CUT, "n1");
    var report =
        new ChaosReport(
            new ChaosResult(
                new ChaosRun(7, Duration.ZERO), List.of(), List.of(fault), history, checks));

    JsonNode json = failedJson(report);
    assertThat(json.at("/faults/0"))
        .hasToString("{\"atMs\":3,\"kind\":\"power-cut\",\"target\":\"n1\"}");
    assertThat(json.at("/slowestRecovery/ms").asInt()).isEqualTo(7);
    assertThat(json.at("/checkers/" + (checks.size() - 1)))
        .hasToString("{\"name\":\"crash\",\"violations\":1,\"examples\":[\"<n1> exited\"]}");
    report.writeHistoryTo(scratch.resolve("history.txt"));
    assertThat(scratch.resolve("history.txt")).content().contains("<n1> exited");
  }

  @Test
  void aFailedUpgradeShowsItsViolationInEveryForm() throws IOException {
    var steps = List.of(new Timeline.Intervention(3, "n1 is replaced"));

    JsonNode json = failedJson(new UpgradeReport(new UpgradeResult(steps, history, 9, checks)));

    assertThat(json.at("/violations/crash").asInt()).isEqualTo(1);
    assertThat(json.at("/examples/crash/0").asText()).isEqualTo("<n1> exited");
    assertThat(json.at("/steps/0")).hasToString("{\"at\":3,\"what\":\"n1 is replaced\"}");
  }

  private static JsonNode failedJson(Report report) throws IOException {
    assertThat(report.toTable()).contains("FAILED (1)", "<n1> exited");
    assertThat(report.toHtml())
        .contains("\"bad\">FAILED (1)", "&lt;n1&gt; exited", "<dt>acknowledged</dt><dd>0</dd>");
    JsonNode json = new ObjectMapper().readTree(report.toJson());
    assertThat(json.path("passed").asBoolean(true)).isFalse();
    return json;
  }
}
