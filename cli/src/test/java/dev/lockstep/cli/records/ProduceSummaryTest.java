package dev.lockstep.cli.records;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ProduceSummaryTest {
  @Test
  void everyLineThatWasNotAcknowledgedIsAccountedFor() {
    var summary = new ProduceSummary();
    summary.acknowledged();
    summary.unknown(2, "No majority.");
    summary.failed(6, "Later.");
    summary.failed(4, "Later.");
    summary.failed(3, "Later.");
    summary.acknowledged();
    summary.stoppedAfter(6);

    assertThat(summary.problem()).isEqualTo("Line 2: No majority.");
    assertThat(summary.remainder())
        .containsExactly(
            "Not written: lines 3-4, 6.",
            "Perhaps written, so sending again may duplicate: line 2.",
            "Nothing after line 6 was sent.");
    assertThat(summary.counts()).isEqualTo("2 acknowledged, 3 failed, 1 unknown");
  }
}
