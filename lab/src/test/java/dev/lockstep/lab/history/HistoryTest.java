package dev.lockstep.lab.history;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.records.TopicPartition;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class HistoryTest {
  private final List<Write> writes = new ArrayList<>();

  @Test
  void timeInWhichNobodyWaitsIsNoStall() {
    write(0, 10, Write.Outcome.ACKNOWLEDGED);
    write(5000, 5020, Write.Outcome.ACKNOWLEDGED);

    assertThat(longestStall()).isEqualTo(20);
  }

  @Test
  void aStallOutlastsTheWritesThatFailInIt() {
    write(100, 2100, Write.Outcome.UNKNOWN);
    write(2000, 3000, Write.Outcome.ACKNOWLEDGED);

    assertThat(longestStall()).isEqualTo(2900);
  }

  @Test
  void anyAcknowledgementEndsAStall() {
    write(0, 1000, Write.Outcome.ACKNOWLEDGED);
    write(10, 400, Write.Outcome.ACKNOWLEDGED);

    assertThat(longestStall()).isEqualTo(600);
  }

  private void write(long sentAt, long completedAt, Write.Outcome outcome) {
    var invocation =
        new Invocation(
            writes.size(), "w", new TopicPartition("t", 0), "k", false, Optional.empty());
    writes.add(new Write(invocation, sentAt, completedAt, outcome, Write.NO_OFFSET));
  }

  private long longestStall() {
    return new History(Map.of(), writes, List.of()).longestStall();
  }
}
