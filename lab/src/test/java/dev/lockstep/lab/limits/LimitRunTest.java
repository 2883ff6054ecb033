package dev.lockstep.lab.limits;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableMap;
import dev.lockstep.lab.report.LimitsReport;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class LimitRunTest {
  /** A limit on a list, which gives this answer to one more. */
  private record ListLimit(List<Integer> stored, String answer) implements Limit {
    @Override
    public void reach() {
      stored.add(0);
    }

    @Override
    public void write(int round) {
      stored.add(round);
    }

    @Override
    public void exceed() {
      Checks.expectRefusal(() -> answer, "at most 3");
    }

    @Override
    public void verify() {
      Checks.expectCount(stored.size(), 1 + ROUNDS, "items");
    }
  }

  @Test
  void aLimitFailsIfOneMoreIsAcceptedOrADeathLosesItsDataAndTheOthersGoOn() throws IOException {
    var lax = new ListLimit(new ArrayList<>(), "no refusal");
    var forgetful = new ListLimit(new ArrayList<>(), "at most 3");
    var sound = new ListLimit(new ArrayList<>(), "at most 3");
    var run =
        new LimitRun(
            ImmutableMap.of(
                DocumentedLimit.NAMES,
                lax,
                DocumentedLimit.GROUPS,
                forgetful,
                DocumentedLimit.OFFSETS,
                sound),
            message -> {});

    var report = new LimitsReport(run.run(forgetful.stored()::clear, () -> {}));

    assertThat(report.results())
        .extracting(LimitRun.Result::failure)
        .containsExactly(
            "Exceeding it failed. Expected a refusal with [at most 3], but got no refusal.",
            "Reading back failed. Expected 3 items, but found 1.",
            "");
    assertThat(report.passed()).isFalse();
    assertThat(report.toHtml()).contains("but found 1.");
  }
}
