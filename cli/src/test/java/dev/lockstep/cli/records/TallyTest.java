package dev.lockstep.cli.records;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class TallyTest {
  @Test
  void everyLineThatWasNotAcknowledgedIsAccountedFor() {
    var tally = new Tally();
    tally.acknowledged();
    tally.unknown(2, "No majority.");
    tally.failed(6, "Later.");
    tally.failed(4, "Later.");
    tally.failed(3, "Later.");
    tally.acknowledged();
    tally.stoppedAfter(6);

    assertThat(tally.problem()).isEqualTo("Line 2: No majority.");
    assertThat(tally.remainder())
        .containsExactly(
            "Not written: lines 3-4, 6.",
            "Perhaps written, so sending again may duplicate: line 2.",
            "Nothing after line 6 was sent.");
    assertThat(tally.counts()).isEqualTo("2 acknowledged, 3 failed, 1 unknown");
  }
}
